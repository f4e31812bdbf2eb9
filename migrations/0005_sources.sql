-- Named sets of files, and what each one manages.

CREATE TABLE sources (
    id uuid PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL REFERENCES clusters,
    -- NULL for an admin's files, which may span teams.
    team text COLLATE "C" REFERENCES teams,
    name text NOT NULL,
    link text,
    UNIQUE NULLS NOT DISTINCT (cluster, team, name)
);

ALTER TABLE topics ADD source_id uuid REFERENCES sources;
ALTER TABLE kafka_users ADD source_id uuid REFERENCES sources;
ALTER TABLE grants ADD source_id uuid REFERENCES sources;
