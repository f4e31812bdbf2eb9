-- For desired_acls, which would otherwise read a cluster's topics for each ACL while the statistics are old.
CREATE INDEX ON topics (cluster, name) WHERE status = 'pending';
