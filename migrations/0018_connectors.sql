-- Kafka Connect's connectors.

CREATE TABLE connectors (
    id uuid PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    team text COLLATE "C" NOT NULL REFERENCES teams,
    connect text NOT NULL,
    direction text NOT NULL,
    -- Its secrets are sealed, here and in `applied`.
    settings jsonb NOT NULL,
    state text NOT NULL,
    user_name text,
    deleting boolean NOT NULL,
    version bigint NOT NULL,
    source_id uuid REFERENCES sources,
    -- The worker writes the rest.
    sent boolean NOT NULL,
    applied jsonb,
    problem text,
    UNIQUE (cluster, name)
);

-- How each Connect cluster was when it was last asked.
CREATE TABLE connect_clusters (
    cluster text COLLATE "C" NOT NULL,
    connect text NOT NULL,
    error text,
    read_at timestamptz,
    PRIMARY KEY (cluster, connect)
);

CREATE TABLE observed_connectors (
    cluster text COLLATE "C" NOT NULL,
    connect text NOT NULL,
    name text COLLATE "C" NOT NULL,
    found jsonb NOT NULL,
    PRIMARY KEY (cluster, name, connect)
);

-- Kept, so that forms work and secrets are told apart while Connect is down.
CREATE TABLE connect_plugins (
    cluster text COLLATE "C" NOT NULL,
    connect text NOT NULL,
    class text NOT NULL,
    plugin jsonb NOT NULL,
    PRIMARY KEY (cluster, connect, class)
);
