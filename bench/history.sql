-- Gives an estate two years of history: its present ACLs and topics all along, and :changes changes to other ACLs.
-- Each of those ACLs came and went, which is two changes, and lasted for up to a month.

UPDATE clusters SET history_since = now() - interval '2 years';
UPDATE access_history SET since = now() - interval '2 years' WHERE until = 'infinity';
UPDATE topic_history SET since = now() - interval '2 years' WHERE until = 'infinity';

CREATE TEMP TABLE numbered AS SELECT cluster, name, row_number() OVER (ORDER BY name) - 1 AS n FROM topics;

INSERT INTO access_history
SELECT cluster, 'User:past-' || k % 5000, 'topic', name, 'literal', (ARRAY['read', 'write'])[1 + k % 2], 'allow', '*',
    jsonb_build_object('user', 'past-' || k % 5000, 'team', 'team-' || k % :teams, 'via', 'topic', 'asked_by', 'person-' || k % 200,
        'approved_by', jsonb_build_array('person-' || (k + 1) % 200)),
    since, 20, least(now(), since + (1 + k % 30) * interval '1 day'), 20
FROM generate_series(1, :changes / 2) k
CROSS JOIN LATERAL (SELECT now() - interval '730 days' * (1 - k * 2.0 / :changes) - interval '1 hour' AS since) began
JOIN numbered ON n = (hashint4(k) & 2147483647) % (SELECT count(*) FROM numbered)
ORDER BY k;

VACUUM ANALYZE;
