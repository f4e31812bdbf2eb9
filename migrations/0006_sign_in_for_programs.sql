-- How the command line and pipelines get tokens.

CREATE TABLE trusts (
    id uuid PRIMARY KEY,
    team text COLLATE "C" NOT NULL REFERENCES teams,
    platform text NOT NULL CHECK (platform IN ('github', 'gitlab')),
    issuer text NOT NULL,
    project_id text NOT NULL,
    -- For people to read. Names can pass to someone else, so only the id is compared.
    project text NOT NULL,
    git_ref text,
    environment text,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    used_at timestamptz
);
CREATE UNIQUE INDEX ON trusts (issuer, project_id, team, coalesce(git_ref, ''), coalesce(environment, ''));

ALTER TABLE tokens
    -- Acts as the person. It has no team, and yet is no admin token.
    ADD personal boolean NOT NULL DEFAULT false,
    ADD trust_id uuid REFERENCES trusts ON DELETE CASCADE,
    ADD CHECK (NOT personal OR (person_id IS NOT NULL AND team IS NULL)),
    ADD CHECK (trust_id IS NULL OR team IS NOT NULL);
CREATE INDEX ON tokens (trust_id, expires_at);

CREATE TABLE device_logins (
    device_hash bytea PRIMARY KEY,
    code_hash bytea NOT NULL UNIQUE,
    name text NOT NULL,
    read_only boolean NOT NULL,
    -- Seconds. It grows whenever the program asks too soon.
    poll_interval integer NOT NULL,
    polled_at timestamptz,
    -- Both are NULL until someone has decided.
    person_id uuid REFERENCES people,
    allowed boolean,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);
