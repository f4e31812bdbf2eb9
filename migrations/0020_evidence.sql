-- The history of access, access reviews, and the audit log's hash chain.

ALTER TABLE grants ADD asked_by text, ADD approved_by text[] NOT NULL DEFAULT '{}';

-- A grant and its audit rows were written in one transaction, and so have the same time.
UPDATE grants g SET asked_by = a.actor, approved_by = CASE WHEN a.approved_by <> '{}' THEN a.approved_by ELSE coalesce(r.names, '{}') END
FROM (SELECT DISTINCT ON (cluster, at) cluster, at, actor, approved_by FROM audit WHERE action = 'grant.create' AND outcome = 'done') a
LEFT JOIN (SELECT cluster, at, array_agg(actor) AS names FROM audit WHERE action = 'request.approve' AND outcome = 'done' GROUP BY 1, 2) r
    USING (cluster, at)
WHERE g.cluster = a.cluster AND g.created_at = a.at;

ALTER TABLE clusters
    ADD history_since timestamptz,
    -- When the last read of all its ACLs began.
    ADD acls_read_at timestamptz;

-- A row for each time that an ACL was on a broker. Only the cluster's leader writes it.
CREATE TABLE access_history (
    LIKE observed_acls,
    -- For an ALLOW on topics: whose the principal was, and the grant behind it. A change of that begins another row.
    origin jsonb,
    -- When each change was seen, and up to how many milliseconds before that it happened.
    since timestamptz NOT NULL,
    since_margin bigint NOT NULL,
    until timestamptz NOT NULL DEFAULT 'infinity',
    until_margin bigint NOT NULL DEFAULT 0
);
-- Other tools' names can be longer than an entry of an index.
CREATE INDEX ON access_history (cluster, left(name, 250), until, since);
CREATE INDEX ON access_history (cluster, resource, until) WHERE pattern <> 'literal';
CREATE INDEX ON access_history (cluster, left(principal, 250), left(name, 250)) WHERE until = 'infinity';
CREATE INDEX ON access_history (cluster, (origin ->> 'team'), until) WHERE origin ->> 'team' IS NOT NULL;

-- Whose a principal is, and by rule the oldest grant behind each of its ALLOWs on topics. Asking for each ACL by itself
-- would read all the user's grants each time.
CREATE FUNCTION origins_of(on_cluster text, of_principal text) RETURNS TABLE (owner jsonb, grants jsonb) LANGUAGE sql STABLE ROWS 1
BEGIN ATOMIC
    SELECT jsonb_strip_nulls(jsonb_build_object('user', u.name, 'team', u.team, 'organisation', u.organisation)), (
        SELECT jsonb_object_agg(rule, jsonb_strip_nulls(jsonb_build_object('via', g.spec ->> 'kind', 'asked_by', g.asked_by,
            'approved_by', nullif(g.approved_by, '{}'))) ORDER BY g.id DESC)
        FROM grants g, LATERAL (
            SELECT concat_ws(' ', pattern, operation, host, name) AS rule FROM grant_rules
            WHERE grant_id = g.id AND (resource, permission) = ('topic', 'allow') OFFSET 0) r
        WHERE g.user_id = u.id)
    FROM credentials c JOIN kafka_users u ON u.id = c.user_id
    WHERE (c.cluster, c.principal) = (on_cluster, of_principal) OFFSET 0;
END;

-- One ACL's origin, from those of its principal.
CREATE FUNCTION origin_of(acl access_history, owner jsonb, grants jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN CASE WHEN (acl.resource, acl.permission) = ('topic', 'allow')
    THEN owner || coalesce(grants -> concat_ws(' ', acl.pattern, acl.operation, acl.host, acl.name), '{}') END;

-- Principals whose ACLs may have another origin by now.
CREATE TABLE stale_origins (
    cluster text COLLATE "C" NOT NULL,
    principal text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL DEFAULT statement_timestamp()
);

-- When a cluster's ACLs went unread for much longer than from one scan to the next.
CREATE TABLE history_gaps (cluster text COLLATE "C" NOT NULL, since timestamptz NOT NULL, until timestamptz NOT NULL);
CREATE INDEX ON history_gaps (cluster, until);

-- A row for each time that a cluster's brokers let clients in with no ACL, or may have.
CREATE TABLE open_times (
    cluster text COLLATE "C" NOT NULL,
    openness text NOT NULL,
    since timestamptz NOT NULL,
    since_margin bigint NOT NULL,
    until timestamptz NOT NULL DEFAULT 'infinity',
    until_margin bigint NOT NULL DEFAULT 0
);

-- A row for each time that a topic had one owner and classification. Rows with no team say when the broker had it.
CREATE TABLE topic_history (
    cluster text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    team text COLLATE "C",
    classification text,
    since timestamptz NOT NULL DEFAULT now(),
    until timestamptz NOT NULL DEFAULT 'infinity'
);
INSERT INTO topic_history
SELECT cluster, name, team, about ->> 'classification' FROM topics UNION ALL SELECT cluster, name, NULL, NULL FROM observed_topics;
CREATE INDEX ON topic_history (cluster, name);
CREATE INDEX ON topic_history (classification, cluster, name) WHERE classification IS NOT NULL;

CREATE FUNCTION note_new_topics() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'topics' THEN
        INSERT INTO topic_history SELECT cluster, name, team, about ->> 'classification', statement_timestamp() FROM added;
    ELSE
        INSERT INTO topic_history SELECT cluster, name, NULL, NULL, statement_timestamp() FROM added;
    END IF;
    RETURN NULL;
END
$$;

CREATE FUNCTION note_changed_topic() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE topic_history SET until = statement_timestamp()
    WHERE (cluster, name, until) = (OLD.cluster, OLD.name, 'infinity') AND (team IS NOT NULL) = (TG_TABLE_NAME = 'topics');
    IF TG_OP = 'UPDATE' THEN
        INSERT INTO topic_history VALUES (NEW.cluster, NEW.name, NEW.team, NEW.about ->> 'classification', statement_timestamp());
    END IF;
    RETURN NULL;
END
$$;

CREATE TRIGGER note_new AFTER INSERT ON topics REFERENCING NEW TABLE AS added EXECUTE FUNCTION note_new_topics();
CREATE TRIGGER note_new AFTER INSERT ON observed_topics REFERENCING NEW TABLE AS added EXECUTE FUNCTION note_new_topics();
CREATE TRIGGER note_gone AFTER DELETE ON topics FOR EACH ROW EXECUTE FUNCTION note_changed_topic();
CREATE TRIGGER note_gone AFTER DELETE ON observed_topics FOR EACH ROW EXECUTE FUNCTION note_changed_topic();
CREATE TRIGGER note_changed AFTER UPDATE ON topics FOR EACH ROW
WHEN ((OLD.team, OLD.about ->> 'classification') IS DISTINCT FROM (NEW.team, NEW.about ->> 'classification'))
EXECUTE FUNCTION note_changed_topic();

-- The first and the last scan of a day at which a group had read a topic, or with an empty reader, it had been written.
CREATE TABLE uses (
    cluster text COLLATE "C" NOT NULL,
    topic text COLLATE "C" NOT NULL,
    reader text COLLATE "C" NOT NULL,
    day date NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')::date,
    first_at timestamptz NOT NULL DEFAULT now(),
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (cluster, topic, reader, day)
) WITH (fillfactor = 80);

-- A topic's readers, each with its last use up to a time. It steps from reader to reader, and so reads few rows.
CREATE FUNCTION last_uses(on_cluster text, of_topic text, up_to timestamptz) RETURNS TABLE (reader text, at timestamptz)
LANGUAGE sql STABLE ROWS 3
BEGIN ATOMIC
    WITH RECURSIVE readers (name) AS (
        SELECT min(reader) FROM uses WHERE (cluster, topic) = (on_cluster, of_topic)
        UNION ALL
        SELECT (SELECT min(reader) FROM uses WHERE (cluster, topic) = (on_cluster, of_topic) AND reader > name)
        FROM readers WHERE name IS NOT NULL)
    SELECT name, last.at FROM readers, LATERAL (
        SELECT CASE WHEN at <= up_to THEN at ELSE first_at END AS at FROM uses
        WHERE (cluster, topic, reader) = (on_cluster, of_topic, name) AND day <= (up_to AT TIME ZONE 'UTC')::date AND first_at <= up_to
        ORDER BY day DESC LIMIT 1) last;
END;

CREATE TABLE reviews (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    terms jsonb NOT NULL,
    started_by text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    closed_at timestamptz,
    -- When the next one with the same terms starts.
    next_at timestamptz
);

-- What one grant gave on one topic or prefix when the review started.
CREATE TABLE review_items (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    review_id bigint NOT NULL REFERENCES reviews,
    cluster text COLLATE "C" NOT NULL,
    grant_id uuid NOT NULL,
    name text COLLATE "C" NOT NULL,
    pattern text NOT NULL,
    -- Who had to decide then. NULL is the admins.
    team text COLLATE "C",
    facts jsonb NOT NULL,
    decision text CHECK (decision IN ('keep', 'revoke')),
    decided_by text,
    decided_at timestamptz,
    -- NULL while the review is open.
    was_in_force boolean
);
CREATE INDEX ON review_items (review_id, id);

-- While its review is open, an item follows its topic to another team, and its grant to its end.
CREATE VIEW review_rows AS
SELECT i.id, i.review_id, i.cluster, i.grant_id, i.name, i.pattern, i.facts, i.decision, i.decided_by, i.decided_at,
    CASE WHEN was_in_force IS NOT NULL OR decision IS NOT NULL THEN i.team ELSE coalesce(
        (SELECT team FROM topics t WHERE i.pattern = 'literal' AND (t.cluster, t.name) = (i.cluster, i.name)),
        (SELECT min(team) FROM reservations r WHERE i.pattern = 'prefixed'
            AND (r.cluster, r.resource, r.pattern) = (i.cluster, 'topic', 'prefixed') AND i.name ^@ r.name),
        i.team) END AS team,
    coalesce(was_in_force, EXISTS (
        SELECT FROM grant_rules r
        WHERE (r.grant_id, r.resource, r.name, r.pattern) = (i.grant_id, 'topic', i.name, i.pattern))) AS is_in_force
FROM review_items i;

-- A row's digest is taken as it is written. Its place in the chain comes later, so no writer waits for another.
CREATE TABLE audit_links (
    audit_id bigint PRIMARY KEY,
    digest bytea NOT NULL,
    position bigint UNIQUE,
    hash bytea
);

-- The chain's end, which shows it if the last links are gone.
CREATE TABLE audit_head (position bigint NOT NULL, hash bytea NOT NULL);
INSERT INTO audit_head VALUES (0, '');

CREATE FUNCTION audit_digest(a audit) RETURNS bytea LANGUAGE sql STABLE
RETURN sha256(convert_to(jsonb_build_array(a.id, (extract(epoch FROM a.at) * 1000000)::bigint, a.actor, a.person_id,
    a.token_id, a.request_id, a.action, a.outcome, a.cluster, a.team, a.object, a.topic_id, a.change_id, a.detail,
    a.before::text, a.after::text, a.approved_by)::text, 'UTF8'));

CREATE FUNCTION link_new() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit_links SELECT id, audit_digest(added) FROM added;
    RETURN NULL;
END
$$;
CREATE TRIGGER link AFTER INSERT ON audit REFERENCING NEW TABLE AS added EXECUTE FUNCTION link_new();

INSERT INTO audit_links SELECT id, audit_digest(audit) FROM audit;
CREATE INDEX ON audit_links (audit_id) WHERE position IS NULL;
