-- Services, the catalogue with its search, requests for several environments, and what needs attention.

ALTER TABLE topics
    -- Its labels, links and classification.
    ADD about jsonb NOT NULL DEFAULT '{}',
    -- The names and docs of its schemas' fields, as the registry last gave them.
    ADD schema_words text NOT NULL DEFAULT '';
CREATE INDEX ON topics (cluster, created_at);
CREATE INDEX ON topics USING gin (about jsonb_path_ops) WHERE about <> '{}';

CREATE OR REPLACE VIEW topic_records AS
SELECT t.id, t.cluster, t.name, t.collision_key, t.team, t.status, t.description, t.organisation, t.partitions,
       t.replication_factor, t.configs, t.kafka_id, t.purge_at, t.by_application, t.version, t.prior_subjects,
       (SELECT to_jsonb(s) FROM sources s WHERE s.id = t.source_id) AS source,
       (SELECT coalesce(jsonb_agg(
                   coalesce(work -> 'delta', jsonb_build_object('replication_factor', work -> 'factor')) ORDER BY c.id), '[]')
        FROM changes c
        WHERE c.topic_id = t.id AND c.state = 'pending' AND work ->> 'kind' IN ('alter_topic', 'replicate')) AS edits,
       t.hold, t.masks, t.about
FROM topics t;

-- The service that it is one environment of.
ALTER TABLE kafka_users ADD service jsonb;
CREATE INDEX ON kafka_users (lower(service ->> 'name')) WHERE service IS NOT NULL;

CREATE OR REPLACE VIEW user_records AS
SELECT u.id, u.cluster, u.name, u.team, u.organisation, u.quota, u.deleting, u.generation, c.credentials, c.principal,
       (SELECT to_jsonb(s) FROM sources s WHERE s.id = u.source_id) AS source, u.service
FROM kafka_users u, LATERAL (
    SELECT jsonb_agg(to_jsonb(c) ORDER BY created_at) AS credentials,
           (array_agg(principal ORDER BY retiring, created_at DESC))[1] AS principal
    FROM credentials c WHERE user_id = u.id) c;

ALTER TABLE teams ADD contact text NOT NULL DEFAULT '', ADD channel text NOT NULL DEFAULT '';

-- The expiry that its teams have been told of.
ALTER TABLE grants ADD announced timestamptz;

ALTER TABLE requests
    -- Requests that were asked for as one share it, each for its environment.
    ADD bundle uuid,
    ADD environment text;
CREATE INDEX ON requests (bundle) WHERE bundle IS NOT NULL;

CREATE TABLE request_comments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- In a bundle, its first.
    request_id bigint NOT NULL REFERENCES requests,
    author text NOT NULL,
    text text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON request_comments (request_id);

ALTER TABLE clusters
    ADD health jsonb NOT NULL DEFAULT '{}',
    ADD disks jsonb NOT NULL DEFAULT '{}',
    -- When `findings` was last brought up to date.
    ADD surveyed_at timestamptz;

-- Only topics with traffic or lag have a row. Apart from `observed_topics`, whose updates would touch every index.
CREATE TABLE topic_figures (
    cluster text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    -- Messages an hour, between the last two scans.
    traffic bigint NOT NULL,
    lag bigint NOT NULL,
    PRIMARY KEY (cluster, name)
);
CREATE INDEX ON topic_figures ((-traffic), name, cluster) WHERE traffic > 0;
CREATE INDEX ON topic_figures ((-lag), name, cluster) WHERE lag > 0;

-- What the last survey found to need attention. Readers check that each still holds.
CREATE TABLE findings (
    cluster text COLLATE "C" NOT NULL,
    kind text NOT NULL CHECK (kind IN ('flawed', 'idle', 'unowned_topic', 'unowned_user', 'unowned_group')),
    name text COLLATE "C" NOT NULL,
    team text COLLATE "C",
    PRIMARY KEY (kind, cluster, name)
);
CREATE INDEX ON findings (team, kind, cluster, name) WHERE team IS NOT NULL;
CREATE INDEX ON observed_groups (severity, team) WHERE severity >= 3;

-- Search. `customer.postCode` has the words customer, postcode, post and code.
CREATE FUNCTION plain_words(given text) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN strip(to_tsvector('simple', regexp_replace(
    given || ' ' || regexp_replace(given, '([a-z0-9])([A-Z])', '\1 \2', 'g'), '[[:punct:]]+', ' ', 'g')));

-- With their stems. Postgres can't see into it, and its cost keeps queries on the indexes.
CREATE FUNCTION with_stems(words tsvector) RETURNS tsvector LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 2000
AS $$ BEGIN RETURN words || strip(to_tsvector('english', array_to_string(tsvector_to_array(words), ' '))); END $$;

CREATE FUNCTION topic_text(name text, description text, about jsonb, schema_words text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN name || ' ' || description || ' ' || coalesce(about ->> 'labels', '') || ' '
    || coalesce(about ->> 'classification', '') || ' ' || schema_words;

CREATE FUNCTION user_text(name text, service jsonb) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN name || ' ' || coalesce(service ->> 'name', '') || ' ' || coalesce(service ->> 'description', '');

CREATE INDEX ON topics USING gin (with_stems(plain_words(topic_text(name, description, about, schema_words))))
    WITH (gin_pending_list_limit = 128);
CREATE INDEX ON observed_topics USING gin (with_stems(plain_words(name))) WITH (gin_pending_list_limit = 128);
CREATE INDEX ON kafka_users USING gin (with_stems(plain_words(user_text(name, service)))) WITH (gin_pending_list_limit = 128);
CREATE INDEX ON observed_groups USING gin (with_stems(plain_words(name))) WITH (gin_pending_list_limit = 128);

-- Every word that has been seen and its stem, to mend a typo with. It has no key, so that two writers of a word never wait for each other.
CREATE TABLE known_words (word text COLLATE "C" NOT NULL);
CREATE INDEX ON known_words (word);

CREATE FUNCTION learn_words(texts text[]) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO known_words
    SELECT DISTINCT unnest(seen || ts_lexize('english_stem', seen)) FROM (SELECT DISTINCT seen COLLATE "C" AS seen FROM unnest(texts) given, unnest(tsvector_to_array(plain_words(given))) seen) words
    WHERE length(seen) BETWEEN 3 AND 41 AND seen !~ '^[0-9]+$'
      AND NOT EXISTS (SELECT FROM known_words WHERE word = seen OFFSET 0);
END;

CREATE FUNCTION learn_new() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE TG_TABLE_NAME
        WHEN 'topics' THEN PERFORM learn_words(ARRAY(SELECT topic_text(name, description, about, schema_words) FROM added));
        WHEN 'kafka_users' THEN PERFORM learn_words(ARRAY(SELECT user_text(name, service) FROM added));
        ELSE PERFORM learn_words(ARRAY(SELECT name FROM added));
    END CASE;
    RETURN NULL;
END $$;

CREATE FUNCTION learn_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'topics' THEN
        PERFORM learn_words(ARRAY[topic_text(NEW.name, NEW.description, NEW.about, NEW.schema_words)]);
    ELSE
        PERFORM learn_words(ARRAY[user_text(NEW.name, NEW.service)]);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER learn AFTER INSERT ON topics REFERENCING NEW TABLE AS added EXECUTE FUNCTION learn_new();
CREATE TRIGGER learn AFTER INSERT ON observed_topics REFERENCING NEW TABLE AS added EXECUTE FUNCTION learn_new();
CREATE TRIGGER learn AFTER INSERT ON kafka_users REFERENCING NEW TABLE AS added EXECUTE FUNCTION learn_new();
CREATE TRIGGER learn AFTER INSERT ON observed_groups REFERENCING NEW TABLE AS added EXECUTE FUNCTION learn_new();
CREATE TRIGGER learn AFTER INSERT ON teams REFERENCING NEW TABLE AS added EXECUTE FUNCTION learn_new();
CREATE TRIGGER relearn AFTER UPDATE ON topics FOR EACH ROW
    WHEN ((OLD.description, OLD.about, OLD.schema_words) IS DISTINCT FROM (NEW.description, NEW.about, NEW.schema_words))
    EXECUTE FUNCTION learn_changed();
CREATE TRIGGER relearn AFTER UPDATE ON kafka_users FOR EACH ROW
    WHEN (OLD.service IS DISTINCT FROM NEW.service) EXECUTE FUNCTION learn_changed();

SELECT learn_words(ARRAY(
    SELECT name || ' ' || description COLLATE "C" FROM topics UNION SELECT name FROM observed_topics
    UNION SELECT name FROM kafka_users UNION SELECT name FROM observed_groups UNION SELECT name FROM teams));
