-- The account or group that a trusted project is in. NULL until an admin or the project's first job names it.
ALTER TABLE trusts ADD owner_id text;
