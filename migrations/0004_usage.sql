-- What each topic has used, day by day. The team is '' for a topic that has none.

-- The last reading of each topic. Its use until `read_at` is in `usage_days`.
CREATE TABLE usage_meters (
    cluster text COLLATE "C" NOT NULL,
    topic text COLLATE "C" NOT NULL,
    reading jsonb NOT NULL,
    read_at timestamptz NOT NULL,
    PRIMARY KEY (cluster, topic)
);

CREATE TABLE usage_clocks (
    cluster text COLLATE "C" PRIMARY KEY,
    sampled_at timestamptz NOT NULL,
    -- Bytes in and out have been taken from Prometheus up to here.
    traffic_at timestamptz NOT NULL
);

-- Outlives topics and transfers. An old month is folded into the row of its first day.
CREATE TABLE usage_days (
    day date NOT NULL,
    cluster text COLLATE "C" NOT NULL,
    topic text COLLATE "C" NOT NULL,
    team text COLLATE "C" NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    byte_seconds float8 NOT NULL,
    partition_seconds float8 NOT NULL,
    messages_in bigint NOT NULL,
    messages_out bigint NOT NULL,
    bytes_in bigint NOT NULL,
    bytes_out bigint NOT NULL,
    estimated boolean NOT NULL,
    PRIMARY KEY (cluster, day, topic, team)
) WITH (fillfactor = 80);
CREATE INDEX ON usage_days (team, day);

-- Each topic on a broker, with its owner and the narrowest namespace that it is in.
CREATE VIEW measured_topics AS
SELECT o.cluster, o.name AS topic, coalesce(t.team, '') AS team, o.live ->> 'id' AS kafka_id,
    jsonb_array_length(o.live -> 'partitions') AS partitions, coalesce(o.bytes, 0) AS bytes, o.activity, o.written_at,
    coalesce((SELECT max(r.name) FROM reservations r
        WHERE r.is_namespace AND r.cluster = o.cluster AND starts_with(o.name, r.name)), '') AS namespace
FROM observed_topics o LEFT JOIN topics t USING (cluster, name);
CREATE INDEX ON reservations (cluster) WHERE is_namespace;
