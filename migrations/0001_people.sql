-- Who may use the portal, and the record of what they did.

CREATE TABLE teams (
    name text COLLATE "C" PRIMARY KEY,
    in_config boolean NOT NULL DEFAULT false,
    by_admin boolean NOT NULL DEFAULT false,
    admitted boolean GENERATED ALWAYS AS (in_config OR by_admin) STORED
);

CREATE TABLE people (
    id uuid PRIMARY KEY,
    issuer text NOT NULL,
    subject text NOT NULL,
    name text NOT NULL,
    email text,
    -- As the provider sent them, so that a change to the mapping needs no new sign-in.
    groups jsonb NOT NULL,
    signed_in_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (issuer, subject)
);

CREATE TABLE team_members (
    team text COLLATE "C" NOT NULL REFERENCES teams,
    person_id uuid NOT NULL REFERENCES people,
    owner boolean NOT NULL,
    PRIMARY KEY (person_id, team)
);

CREATE TABLE sign_in_attempts (
    state_hash bytea PRIMARY KEY,
    browser_hash bytea NOT NULL,
    nonce text NOT NULL,
    verifier text NOT NULL,
    return_to text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE sessions (
    id_hash bytea PRIMARY KEY,
    person_id uuid NOT NULL REFERENCES people,
    csrf text NOT NULL,
    -- The provider's logout wants it back as a hint.
    id_token text NOT NULL,
    flash jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    seen_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON sessions (person_id);

CREATE TABLE tokens (
    id uuid PRIMARY KEY,
    secret_hash bytea NOT NULL UNIQUE,
    name text NOT NULL,
    -- NULL for an admin token.
    team text COLLATE "C" REFERENCES teams,
    read_only boolean NOT NULL,
    created_by text NOT NULL,
    person_id uuid REFERENCES people,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    used_at timestamptz,
    revoked_at timestamptz
);

CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    person_id uuid,
    token_id uuid,
    request_id text,
    action text NOT NULL,
    outcome text NOT NULL CHECK (outcome IN ('done', 'refused')),
    cluster text,
    team text COLLATE "C",
    object text NOT NULL,
    topic_id uuid,
    change_id bigint,
    detail text NOT NULL,
    before jsonb,
    after jsonb
);
CREATE INDEX ON audit (team, id);
CREATE INDEX ON audit (cluster, id);
CREATE INDEX ON audit (topic_id, id);
CREATE INDEX ON audit (person_id, id);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the audit log is append-only';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
