-- Deprecated topics, blocked Kafka users, the age of passwords, people who have left, and teams' former names.

ALTER TABLE topics
    ADD deprecation jsonb,
    -- When its teams were last told of its retirement.
    ADD reminded_at timestamptz;
CREATE INDEX ON topics (cluster) WHERE deprecation IS NOT NULL;

CREATE OR REPLACE VIEW topic_records AS
SELECT t.id, t.cluster, t.name, t.collision_key, t.team, t.status, t.description, t.organisation, t.partitions,
    t.replication_factor, t.configs, t.kafka_id, t.purge_at, t.by_application, t.version, t.prior_subjects,
    (SELECT to_jsonb(s) FROM sources s WHERE s.id = t.source_id) AS source,
    (SELECT coalesce(jsonb_agg(
        coalesce(work -> 'delta', jsonb_build_object('replication_factor', work -> 'factor')) ORDER BY c.id), '[]')
     FROM changes c
     WHERE c.topic_id = t.id AND c.state = 'pending' AND work ->> 'kind' IN ('alter_topic', 'replicate')) AS edits,
    t.hold, t.masks, t.about, t.deprecation
FROM topics t;

-- The DENY ACLs that shut its principals out. One for a leaked credential outlives that.
ALTER TABLE kafka_users ADD blocks jsonb NOT NULL DEFAULT '[]';
CREATE INDEX ON kafka_users (cluster) WHERE blocks <> '[]';

ALTER TABLE credentials
    ADD password_at timestamptz,
    -- The people who may know its password.
    ADD shown_to uuid[] NOT NULL DEFAULT '{}',
    -- Its team has been told that the password is too old.
    ADD reminded boolean NOT NULL DEFAULT false;
CREATE INDEX ON credentials (cluster, password_at);

UPDATE credentials SET password_at = created_at WHERE password = 'set';
UPDATE credentials c SET password_at = made.at, shown_to = array_remove(ARRAY[made.person_id], NULL)
FROM (
    SELECT DISTINCT ON (cluster, principal) cluster, at, person_id, principal
    FROM audit a, coalesce(after ->> 'principal', CASE WHEN detail ^@ 'User:' THEN detail ELSE 'User:' || object END) principal
    WHERE action IN ('user.password', 'user.reset', 'user.rotate', 'user.create') AND outcome = 'done'
        AND NOT EXISTS (SELECT FROM changes WHERE id = a.change_id AND state = 'refused')
        AND NOT EXISTS (SELECT FROM failures WHERE change_id = a.change_id)
    ORDER BY cluster, principal, id DESC) made
WHERE c.password = 'set' AND c.cluster = made.cluster AND c.principal = made.principal;

-- Those that a team can be asked to rotate. A connector's is known to nobody.
CREATE VIEW rotatable_passwords AS
SELECT cluster, principal, user_id, password_at, reminded FROM credentials c
WHERE password = 'set' AND NOT retiring AND NOT EXISTS (
    SELECT FROM kafka_users u JOIN connectors k ON (k.cluster, k.user_name) = (u.cluster, u.name) WHERE u.id = c.user_id);

CREATE OR REPLACE VIEW user_records AS
SELECT u.id, u.cluster, u.name, u.team, u.organisation, u.quota, u.deleting, u.generation, c.credentials, c.principal,
    (SELECT to_jsonb(s) FROM sources s WHERE s.id = u.source_id) AS source, u.service, u.blocks
FROM kafka_users u, LATERAL (
    SELECT jsonb_agg(to_jsonb(c) ORDER BY created_at) AS credentials,
        (array_agg(principal ORDER BY retiring, created_at DESC))[1] AS principal
    FROM credentials c WHERE user_id = u.id) c;

-- A function of its own, since Postgres would guess at 10,000 rows for each user.
CREATE FUNCTION blocked_acls(blocks jsonb)
RETURNS TABLE (principal text, resource text, name text, pattern text, operation text, permission text, host text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE ROWS 4 AS $$
BEGIN
    RETURN QUERY SELECT b ->> 'principal', r ->> 'resource', r ->> 'name', r ->> 'pattern', r ->> 'operation',
        r ->> 'permission', r ->> 'host'
    FROM jsonb_array_elements(blocks) b, jsonb_array_elements(b -> 'rules') r;
END
$$;

CREATE OR REPLACE VIEW desired_acls AS
SELECT c.cluster, c.principal, r.resource, r.name, r.pattern, r.operation, r.permission, r.host
FROM grants g
JOIN grant_rules r ON r.grant_id = g.id
JOIN credentials c ON c.user_id = g.user_id
WHERE g.status <> 'revoking' AND NOT c.retiring
    -- Until a create is through, the name may yet turn out to be someone else's topic.
    AND NOT EXISTS (
        SELECT FROM topics t
        WHERE t.status = 'pending' AND (t.cluster, t.name, 'topic', 'literal') = (g.cluster, r.name, r.resource, r.pattern)
    )
UNION ALL
SELECT t.cluster, 'User:*', 'topic', t.name, 'literal', operation, 'deny', '*'
FROM topics t, unnest(ARRAY['read', 'write']) AS operation
WHERE t.purge_at IS NOT NULL
UNION ALL
SELECT t.cluster, 'User:*', 'topic', t.name, 'literal', operation, 'deny', '*'
FROM topics t, unnest(ARRAY['read', 'write']) AS operation
WHERE t.deprecation IS NOT NULL AND t.status = 'active' AND t.deprecation #>> '{shut_out,is_on}' = 'true'
UNION ALL
SELECT u.cluster, b.principal, b.resource, b.name, b.pattern, b.operation, b.permission, b.host
FROM kafka_users u, blocked_acls(u.blocks) b
WHERE u.blocks <> '[]';

ALTER TABLE people ADD offboarded_at timestamptz;

-- Sign-in groups and files that use one of these still mean the team.
ALTER TABLE teams ADD former_names text[] NOT NULL DEFAULT '{}';
