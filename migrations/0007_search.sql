CREATE INDEX ON reservations (cluster, resource, replace(name, '.', '_')) WHERE pattern = 'literal';

-- Searches for part of a name work without pg_trgm too, by reading every name.
DO $$
DECLARE
    home text;
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    home := (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_trgm');
    -- A search reads all of an index's pending list, so that is kept short.
    EXECUTE format('CREATE INDEX ON topics USING gin (lower(name) %s.gin_trgm_ops) WITH (gin_pending_list_limit = 128)', home);
    EXECUTE format('CREATE INDEX ON observed_topics USING gin (lower(name) %s.gin_trgm_ops) WITH (gin_pending_list_limit = 128)', home);
    EXECUTE format('CREATE INDEX ON audit USING gin (lower(object) %s.gin_trgm_ops) WITH (gin_pending_list_limit = 1024)', home);
EXCEPTION WHEN insufficient_privilege OR undefined_file OR feature_not_supported THEN
    RAISE WARNING 'pg_trgm is not available, so searches use no index';
END
$$;
