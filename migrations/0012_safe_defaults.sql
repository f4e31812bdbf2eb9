-- What tells clusters, leaders and repeated writes apart, and what a change leaves behind.

ALTER TABLE clusters
    -- Kafka's own id. The portal acts on no cluster that has another.
    ADD kafka_id text,
    -- That of another cluster, while it answers at this one's address.
    ADD found_id text,
    -- What the config file used to call it. The audit log keeps those names.
    ADD former_names text[] NOT NULL DEFAULT '{}';

-- A leader renews its row over another connection than the one that holds its lock.
CREATE TABLE leases (
    cluster text COLLATE "C" PRIMARY KEY,
    pid integer NOT NULL,
    renewed_at timestamptz NOT NULL DEFAULT now()
);

-- The settings that keep a topic's messages through a quarantine, and for a while after it.
ALTER TABLE topics ADD hold jsonb;
CREATE INDEX ON topics (cluster) WHERE hold IS NOT NULL;

CREATE OR REPLACE VIEW topic_records AS
SELECT t.id, t.cluster, t.name, t.collision_key, t.team, t.status, t.description, t.organisation, t.partitions,
    t.replication_factor, t.configs, t.kafka_id, t.purge_at, t.by_application, t.version, t.prior_subjects,
    (SELECT to_jsonb(s) FROM sources s WHERE s.id = t.source_id) AS source,
    (SELECT coalesce(jsonb_agg(
            coalesce(work -> 'delta', jsonb_build_object('replication_factor', work -> 'factor')) ORDER BY c.id), '[]')
        FROM changes c
        WHERE c.topic_id = t.id AND c.state = 'pending' AND work ->> 'kind' IN ('alter_topic', 'replicate')) AS edits,
    t.hold
FROM topics t;

-- The overrides of topics that are gone, which a broker may give to the next topic of the name.
CREATE TABLE former_topics (
    cluster text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    overrides jsonb NOT NULL,
    gone_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (cluster, name)
);
CREATE INDEX ON former_topics (gone_at);

CREATE INDEX ON managed_acls (cluster) WHERE removed_at IS NOT NULL;

ALTER TABLE changes
    -- It was sent and no answer came, so it may have gone through.
    ADD is_unknown boolean NOT NULL DEFAULT false,
    -- When it failed, until whoever asked for it has been told.
    ADD untold_since timestamptz;
CREATE INDEX ON changes (cluster) WHERE untold_since IS NOT NULL;

-- Parts of writes that went unanswered. A broker may still pass one on, after later writes have landed.
CREATE TABLE echoes (
    cluster text COLLATE "C" NOT NULL,
    echo jsonb NOT NULL,
    sent_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON echoes (cluster, sent_at);

-- All that the audit log needs of the failed changes that have been pruned.
CREATE TABLE failures (
    change_id bigint PRIMARY KEY,
    is_unknown boolean NOT NULL
);

-- Changes that failed after their request had been answered.
CREATE TABLE setbacks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL,
    team text COLLATE "C",
    person_id uuid,
    -- No person asked in a browser, so all the team is shown it.
    for_team boolean NOT NULL,
    action text NOT NULL,
    object text NOT NULL,
    why text NOT NULL,
    is_unknown boolean NOT NULL,
    dismissed boolean NOT NULL DEFAULT false,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON setbacks (person_id) WHERE NOT dismissed;
CREATE INDEX ON setbacks (team) WHERE for_team AND NOT dismissed;
CREATE INDEX ON setbacks USING hash (object);

ALTER TABLE audit ADD approved_by text[] NOT NULL DEFAULT '{}';

-- What a search looks through. The detail of these actions begins with a Kafka user, a subject or a group.
CREATE FUNCTION audit_names(action text, object text, detail text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN lower(object || CASE WHEN split_part(action, '.', 1) IN ('grant', 'schema', 'drift', 'group')
    OR action = 'user.password' THEN E'\n' || split_part(detail, ': ', 1) ELSE '' END);

DO $$
DECLARE
    home text := (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_trgm');
BEGIN
    IF home IS NOT NULL THEN
        DROP INDEX IF EXISTS audit_lower_idx;
        EXECUTE format('CREATE INDEX ON audit USING gin (audit_names(action, object, detail) %s.gin_trgm_ops)
            WITH (gin_pending_list_limit = 1024)', home);
    END IF;
END
$$;

-- Forms that were sent, and the API's idempotency keys.
CREATE TABLE write_keys (
    key_hash bytea PRIMARY KEY,
    fingerprint bytea NOT NULL,
    request_id text NOT NULL,
    -- Its audit rows come after this one.
    audit_id bigint NOT NULL,
    -- NULL while it runs.
    answer jsonb,
    seen_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON write_keys (seen_at);

ALTER TABLE sessions ADD sign_in_hash bytea UNIQUE;

-- It was revoked because its maker lost their standing, and an owner may take it over.
ALTER TABLE tokens ADD lapsed boolean NOT NULL DEFAULT false;

-- Each row holds from its month until the next row's. NULL is no price.
CREATE TABLE prices (
    cluster text COLLATE "C" NOT NULL,
    month date NOT NULL,
    prices jsonb,
    PRIMARY KEY (cluster, month)
);
