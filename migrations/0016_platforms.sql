-- A difference that was put right and came back.
ALTER TABLE drift ADD COLUMN has_returned boolean NOT NULL DEFAULT false;

-- Beside prefixes, Aiven's own ACLs can cover many names.
CREATE INDEX ON observed_acls (cluster) WHERE pattern = 'glob';
