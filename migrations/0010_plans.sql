-- What it takes to decide without a lock, to run what was shown, and to hold removals back.

-- Raised by every change to the cluster's records.
ALTER TABLE clusters ADD revision bigint NOT NULL DEFAULT 0;

-- The subjects named after the topic that were there before it. NULL where that is not known.
ALTER TABLE topics ADD prior_subjects text[];
-- Other tools' ACLs that a rotation has given this credential too.
ALTER TABLE credentials ADD copies jsonb NOT NULL DEFAULT '[]';
-- How often its password was reset, so that a plan to reset it holds only once.
ALTER TABLE credentials ADD resets integer NOT NULL DEFAULT 0;

ALTER TABLE changes
    -- The changes of one plan share it. A change goes once those that add what it awaits are done.
    ADD run uuid,
    ADD adds text,
    ADD awaits text[] NOT NULL DEFAULT '{}',
    -- The description and organisation before an edit and after it, to take back if Kafka refuses the edit.
    ADD relabel jsonb;
CREATE INDEX ON changes (run) WHERE state <> 'done';

ALTER TABLE requests
    -- NULL until the cluster's leader has planned the request again.
    ADD digest text,
    ADD gains jsonb NOT NULL DEFAULT '[]',
    ADD losses jsonb NOT NULL DEFAULT '[]',
    ADD run uuid;
CREATE INDEX ON requests (digest) WHERE state = 'open';
