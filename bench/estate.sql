-- Spreads adopted topics over teams, and gives each a history. Takes :teams, and :rounds of one audit row a topic.

-- The first team keeps every other topic, so that its pages are full at any size.
UPDATE topics SET team = 'team-' || 1 + substring(name FROM '\d+')::int % (:teams - 1)
WHERE substring(name FROM '\d+')::int % 2 = 1;
UPDATE kafka_users SET team = 'team-' || substring(name FROM '\d+')::int % :teams;

-- The edits are by 200 people.
INSERT INTO audit (at, actor, person_id, request_id, action, outcome, cluster, team, object, topic_id, detail, before, after)
SELECT now() - make_interval(days => :rounds - round), 'person-' || person, md5(person::text)::uuid, gen_random_uuid(),
    'topic.edit', 'done', cluster, team, name, id, 'Changed retention.ms.',
    jsonb_build_object('retention.ms', (round * 3600000)::text),
    jsonb_build_object('retention.ms', ((round + 1) * 3600000)::text)
FROM generate_series(1, :rounds) AS round, topics, LATERAL (SELECT (hashtext(name || round) & 65535) % 200 AS person) p
ORDER BY round, name;
