-- Who may read messages, how far groups are behind, and what has been replayed. No table holds a message.

ALTER TABLE topics ADD masks text[] NOT NULL DEFAULT '{}';
CREATE INDEX ON topics (cluster) WHERE masks <> '{}';

CREATE OR REPLACE VIEW topic_records AS
SELECT t.id, t.cluster, t.name, t.collision_key, t.team, t.status, t.description, t.organisation, t.partitions,
    t.replication_factor, t.configs, t.kafka_id, t.purge_at, t.by_application, t.version, t.prior_subjects,
    (SELECT to_jsonb(s) FROM sources s WHERE s.id = t.source_id) AS source,
    (SELECT coalesce(jsonb_agg(
            coalesce(work -> 'delta', jsonb_build_object('replication_factor', work -> 'factor')) ORDER BY c.id), '[]')
        FROM changes c
        WHERE c.topic_id = t.id AND c.state = 'pending' AND work ->> 'kind' IN ('alter_topic', 'replicate')) AS edits,
    t.hold, t.masks
FROM topics t;

-- Each lets one person or token read one topic's messages for a while.
CREATE TABLE passes (
    id uuid PRIMARY KEY,
    topic_id uuid NOT NULL REFERENCES topics ON DELETE CASCADE,
    holder jsonb NOT NULL,
    unmasked boolean NOT NULL,
    emergency boolean NOT NULL,
    reason text NOT NULL,
    until timestamptz NOT NULL
);
CREATE INDEX ON passes (topic_id, until);

-- By Kafka's id of the dead-letter topic, since a later one of its name has the same offsets.
CREATE TABLE replayed (
    topic text NOT NULL,
    partition integer NOT NULL,
    "offset" bigint NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (topic, partition, "offset")
);
CREATE INDEX ON replayed (at);

-- Groups as the last scan saw them.
CREATE TABLE observed_groups (
    cluster text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    team text COLLATE "C",
    -- The status, as a number that sorts the worst last.
    severity integer NOT NULL,
    lag bigint NOT NULL,
    waiting_since bigint,
    detail jsonb NOT NULL,
    -- The alerts that have fired and are not over.
    firing jsonb NOT NULL,
    -- The last point in `group_lags`.
    plotted_at bigint NOT NULL,
    plotted_lag bigint NOT NULL,
    PRIMARY KEY (cluster, name)
) WITH (fillfactor = 70);

-- A day of each group's lag, where it has changed: one point in five minutes at most.
CREATE TABLE group_lags (
    cluster text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    at bigint NOT NULL,
    -- NULL for a group's first point.
    before bigint,
    lag bigint NOT NULL,
    PRIMARY KEY (cluster, name, at)
);
CREATE INDEX ON group_lags (cluster, at);

CREATE TABLE group_alerts (
    cluster text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    -- They hold only while the group is this team's.
    team text COLLATE "C",
    settings jsonb NOT NULL,
    PRIMARY KEY (cluster, name)
);

-- A team's owner has added it, so it is called only while admins allow its host.
ALTER TABLE notification_targets ADD by_team boolean NOT NULL DEFAULT false;
