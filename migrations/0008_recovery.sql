-- What lets a leader take over safely: from another leader, and from a backup.

-- Until when a write that a leader has begun may still leave for Kafka.
ALTER TABLE clusters ADD writing_until timestamptz;
-- Set after a restore, while the records may be older than the broker.
ALTER TABLE clusters ADD repair_paused boolean NOT NULL DEFAULT false;

CREATE TABLE heartbeats (
    cluster text COLLATE "C" PRIMARY KEY REFERENCES clusters,
    -- The row's own xmin. A dump copies this column and can't copy that, so they differ after a restore.
    written_by text NOT NULL DEFAULT pg_current_xact_id()::xid::text,
    at timestamptz NOT NULL DEFAULT now()
);
