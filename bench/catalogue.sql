-- Fills the frozen cluster, which no scan empties, with :topics described topics: their figures and findings too.
-- Each description has eight of 5,000 made-up words, and one topic in a hundred is about a postal address.
CREATE TEMP TABLE made AS
SELECT n, 'team-' || n % :teams AS team, (ARRAY['payments', 'orders', 'stock', 'billing', 'users'])[1 + n % 5] || '-'
        || translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr') || '-' || n || '-dev' AS name,
    (SELECT string_agg(translate(left(md5(((n * 31 + k * k * 977) % 5000)::text), 7), '0123456789', 'ghiklmnopr'), ' ')
        FROM generate_series(1, 8) k) AS words
FROM generate_series(1, :topics) n;

INSERT INTO topics (id, cluster, name, team, status, description, partitions, replication_factor, configs, about,
    schema_words, created_at)
SELECT gen_random_uuid(), 'frozen', name, team, 'active',
    'Events about ' || words || CASE WHEN n % 100 = 0 THEN ', with a postal address.' ELSE '.' END, 1, 1, '{}',
    jsonb_build_object('labels', jsonb_build_object('domain', 'd' || n % 50), 'classification', 'internal'),
    'id amount createdAt' || CASE WHEN n % 1000 = 0 THEN ' postcode' ELSE '' END, now() - interval '1 year'
FROM made;

INSERT INTO observed_topics (cluster, name, live, bytes)
SELECT 'frozen', name, (SELECT live FROM observed_topics LIMIT 1), n FROM made;
INSERT INTO topic_figures SELECT 'frozen', name, 1 + n * 7 % 9973, n % 7 * (n % 1009) FROM made WHERE n % 2 = 0 OR :topics < 1000;
INSERT INTO findings SELECT 'frozen', 'idle', name, team FROM made WHERE n % 20 < 10;
VACUUM ANALYZE;
