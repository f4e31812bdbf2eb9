-- Where notifications go, and those that are still on their way.

CREATE TABLE notification_targets (
    id uuid PRIMARY KEY,
    channel text NOT NULL CHECK (channel IN ('webhook', 'email')),
    -- Fit to show: an e-mail address, or a webhook's host.
    label text NOT NULL,
    -- A webhook's URL is a secret in itself.
    address text NOT NULL,
    signing_secret text,
    audience text NOT NULL CHECK (audience IN ('team', 'admins', 'everything')),
    team text COLLATE "C" REFERENCES teams CHECK ((team IS NOT NULL) = (audience = 'team')),
    created_at timestamptz NOT NULL DEFAULT now(),
    tried_at timestamptz,
    error text
);

-- A row goes when it is delivered or given up.
CREATE TABLE outbox (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    target_id uuid NOT NULL REFERENCES notification_targets ON DELETE CASCADE,
    kind text NOT NULL,
    cluster text NOT NULL,
    teams text[] NOT NULL,
    text text NOT NULL,
    path text NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now(),
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON outbox (target_id, due_at);
