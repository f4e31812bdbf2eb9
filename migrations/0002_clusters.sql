-- What teams own on each cluster, the changes on their way there, and what scans saw.

CREATE TABLE clusters (
    name text COLLATE "C" PRIMARY KEY,
    facts jsonb NOT NULL DEFAULT '{}',
    -- Why the cluster counts as down. NULL while it is up.
    error text,
    scanned_at timestamptz,
    activity_at timestamptz
);

-- The settings here are those that Kafka has accepted. An edit waits in `changes` until it has.
CREATE TABLE topics (
    id uuid PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL REFERENCES clusters,
    name text COLLATE "C" NOT NULL,
    collision_key text COLLATE "C" GENERATED ALWAYS AS (replace(name, '.', '_')) STORED,
    team text COLLATE "C" NOT NULL REFERENCES teams,
    status text NOT NULL CHECK (status IN ('pending', 'active', 'quarantined', 'deleting')),
    description text NOT NULL DEFAULT '',
    organisation text,
    partitions integer NOT NULL,
    replication_factor integer NOT NULL,
    configs jsonb NOT NULL,
    kafka_id text,
    -- Set while the topic's quarantine ACLs should be on the broker.
    purge_at timestamptz,
    -- Made by an application under its team's prefix, which may also change and delete it.
    by_application boolean NOT NULL DEFAULT false,
    version bigint NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (cluster, name)
);
-- Not unique: one request by another tool can create both `a.b` and `a_b`.
CREATE INDEX ON topics (cluster, collision_key);
CREATE INDEX ON topics (cluster, purge_at) WHERE purge_at IS NOT NULL;
CREATE INDEX ON topics (team, name);
CREATE INDEX ON topics (name, cluster);

CREATE TABLE kafka_users (
    id uuid PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL REFERENCES clusters,
    name text COLLATE "C" NOT NULL,
    -- NULL for an unowned principal that is known only by its ACLs on owned topics.
    team text COLLATE "C" REFERENCES teams,
    organisation text,
    quota jsonb NOT NULL DEFAULT '{}',
    deleting boolean NOT NULL DEFAULT false,
    generation integer NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (cluster, name)
);
CREATE INDEX ON kafka_users (team);

-- A user has one principal, or two while its password is rotated.
CREATE TABLE credentials (
    cluster text COLLATE "C" NOT NULL,
    principal text COLLATE "C" NOT NULL,
    user_id uuid NOT NULL REFERENCES kafka_users ON DELETE CASCADE,
    password text NOT NULL CHECK (password IN ('unset', 'set', 'elsewhere')),
    retiring boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (cluster, principal)
);
CREATE INDEX ON credentials (user_id);

CREATE TABLE grants (
    id uuid PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL,
    user_id uuid NOT NULL REFERENCES kafka_users ON DELETE CASCADE,
    topic_id uuid REFERENCES topics ON DELETE CASCADE,
    spec jsonb NOT NULL,
    status text NOT NULL CHECK (status IN ('pending', 'active', 'revoking')),
    expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON grants (user_id);
CREATE INDEX ON grants (topic_id);
CREATE INDEX ON grants (cluster, expires_at) WHERE expires_at IS NOT NULL;

-- Stored, so that an adopted grant keeps its exact ACLs and an upgrade never changes a grant's.
CREATE TABLE grant_rules (
    grant_id uuid NOT NULL REFERENCES grants ON DELETE CASCADE,
    resource text NOT NULL,
    name text COLLATE "C" NOT NULL,
    pattern text NOT NULL,
    operation text NOT NULL,
    permission text NOT NULL,
    host text NOT NULL,
    PRIMARY KEY (grant_id, resource, name, pattern, operation, permission, host)
);
CREATE INDEX ON grant_rules (name);
CREATE INDEX ON grant_rules (resource) WHERE pattern = 'prefixed';

CREATE VIEW desired_acls AS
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
WHERE t.purge_at IS NOT NULL;

CREATE TABLE observed_acls (
    cluster text COLLATE "C" NOT NULL,
    principal text COLLATE "C" NOT NULL,
    resource text NOT NULL,
    name text COLLATE "C" NOT NULL,
    pattern text NOT NULL,
    operation text NOT NULL,
    permission text NOT NULL,
    host text NOT NULL
);
-- Hash indexes, because other tools' names can be longer than a B-tree entry.
CREATE INDEX ON observed_acls USING hash (name);
CREATE INDEX ON observed_acls USING hash (principal);
CREATE INDEX ON observed_acls (cluster) WHERE pattern = 'prefixed';

-- The only ACLs that the portal may delete: those it created or adopted.
CREATE TABLE managed_acls (
    LIKE observed_acls,
    -- Kept briefly after a delete, so that a lagging read can't pass the ACL off as foreign.
    removed_at timestamptz,
    PRIMARY KEY (cluster, principal, resource, name, pattern, operation, permission, host)
);

-- Groups, transactional ids, prefixes and not-yet-created topics that a team holds.
CREATE TABLE reservations (
    cluster text COLLATE "C" NOT NULL REFERENCES clusters,
    resource text NOT NULL,
    pattern text NOT NULL,
    name text COLLATE "C" NOT NULL,
    team text COLLATE "C" NOT NULL REFERENCES teams,
    is_namespace boolean NOT NULL DEFAULT false,
    -- Since when nothing has used it.
    released_at timestamptz,
    PRIMARY KEY (cluster, resource, pattern, name)
);

CREATE TABLE changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL,
    topic_id uuid,
    work jsonb NOT NULL,
    state text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'done', 'refused')),
    -- Set just before a create or delete goes to Kafka.
    sent boolean NOT NULL DEFAULT false,
    -- Kafka's refusal. On a pending change, the worker is undoing what part of it went through.
    refusal jsonb,
    progress jsonb,
    not_before timestamptz NOT NULL DEFAULT now(),
    settled_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON changes (cluster, id) WHERE state = 'pending';
CREATE INDEX ON changes (topic_id) WHERE state = 'pending';
CREATE INDEX ON changes (settled_at);
CREATE INDEX ON changes (created_at) WHERE state = 'refused';
CREATE INDEX ON audit (change_id) WHERE change_id IS NOT NULL;

CREATE TABLE observed_topics (
    cluster text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    collision_key text COLLATE "C" GENERATED ALWAYS AS (replace(name, '.', '_')) STORED,
    live jsonb NOT NULL,
    activity jsonb,
    -- On disk, over all replicas.
    bytes bigint,
    -- When the log's end last moved, or else when the topic was first seen.
    written_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (cluster, name)
);
CREATE INDEX ON observed_topics (cluster, collision_key);
CREATE INDEX ON observed_topics (name, cluster);

-- Consumer groups, and users with a SCRAM credential.
CREATE TABLE observed_names (
    cluster text COLLATE "C" NOT NULL,
    kind text NOT NULL CHECK (kind IN ('group', 'user')),
    name text COLLATE "C" NOT NULL
);
CREATE INDEX ON observed_names USING hash (name);

CREATE TABLE drift (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL,
    team text COLLATE "C",
    topic_id uuid REFERENCES topics ON DELETE CASCADE,
    finding jsonb NOT NULL,
    since timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON drift (cluster);
CREATE INDEX ON drift (topic_id);

CREATE TABLE team_limits (
    cluster text COLLATE "C" NOT NULL REFERENCES clusters,
    team text COLLATE "C" NOT NULL REFERENCES teams,
    limits jsonb NOT NULL,
    PRIMARY KEY (cluster, team)
);

CREATE TABLE requests (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL,
    team text COLLATE "C",
    title text NOT NULL,
    reason text NOT NULL,
    action jsonb NOT NULL,
    plan jsonb NOT NULL,
    -- Each party that must agree, with its decision once made.
    approvals jsonb NOT NULL,
    requester text NOT NULL,
    person_id uuid,
    token_id uuid,
    state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'approved', 'declined', 'withdrawn', 'failed')),
    note text NOT NULL DEFAULT '',
    change_ids bigint[] NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON requests (id) WHERE state = 'open';
