-- Records with the parts that other tables hold, for the queries that read them by different keys.

CREATE VIEW topic_records AS
SELECT t.id, t.cluster, t.name, t.collision_key, t.team, t.status, t.description, t.organisation, t.partitions,
    t.replication_factor, t.configs, t.kafka_id, t.purge_at, t.by_application, t.version, t.prior_subjects,
    (SELECT to_jsonb(s) FROM sources s WHERE s.id = t.source_id) AS source,
    -- The edits that Kafka has yet to accept, as a list of deltas.
    (SELECT coalesce(jsonb_agg(
            coalesce(work -> 'delta', jsonb_build_object('replication_factor', work -> 'factor')) ORDER BY c.id), '[]')
        FROM changes c
        WHERE c.topic_id = t.id AND c.state = 'pending' AND work ->> 'kind' IN ('alter_topic', 'replicate')) AS edits
FROM topics t;

CREATE VIEW user_records AS
SELECT u.id, u.cluster, u.name, u.team, u.organisation, u.quota, u.deleting, u.generation, c.credentials, c.principal,
    (SELECT to_jsonb(s) FROM sources s WHERE s.id = u.source_id) AS source
FROM kafka_users u, LATERAL (
    SELECT jsonb_agg(to_jsonb(c) ORDER BY created_at) AS credentials,
        (array_agg(principal ORDER BY retiring, created_at DESC))[1] AS principal
    FROM credentials c WHERE user_id = u.id) c;

CREATE VIEW grant_records AS
SELECT g.id, g.cluster, g.user_id, g.topic_id, g.spec, g.status, g.expires_at,
    u.name AS user_name, u.team, u.organisation,
    (SELECT principal FROM credentials WHERE user_id = u.id ORDER BY retiring, created_at DESC LIMIT 1) AS principal,
    (SELECT coalesce(jsonb_agg(to_jsonb(r) - 'grant_id'), '[]') FROM grant_rules r WHERE grant_id = g.id) AS acls,
    (SELECT to_jsonb(s) FROM sources s WHERE s.id = g.source_id) AS source
FROM grants g JOIN kafka_users u ON u.id = g.user_id;
