// Portals on fresh copies of filled databases. A database is filled again when the migrations change.

final class Portals {
    static final int AUDIT_ROWS_PER_TOPIC = 100;

    private final Options options;
    private String schema;

    private interface Filler {
        void fill(Portal portal) throws Exception;
    }

    Portals(Options options) {
        this.options = options;
    }

    /** With no records. */
    Portal empty(String name, Cluster cluster) throws Exception {
        return new Portal(options, Database.empty(name), cluster, null);
    }

    /** With a plain cluster's topics, which a file has taken over. */
    Portal plain(int topics) throws Exception {
        Cluster cluster = Clusters.plain(topics);
        Database database = copy("plain_" + topics, cluster, null, portal -> {
            portal.adopt(Clusters.topics(topics));
            new Programs(options).through("apply", portal, Inputs.nativeFile(topics)).run();
        });
        return new Portal(options, database, cluster, null);
    }

    /** With an estate's topics and grants, a long audit log, and a second cluster that is frozen from now on. */
    Portal estate(int topics) throws Exception {
        Cluster cluster = Clusters.estate(topics);
        Cluster bystander = Clusters.bystander();
        Database database = copy("estate_" + topics, cluster, bystander, portal -> {
            portal.adopt(Clusters.topics(topics));
            portal.database.psql().with("--set=teams=" + Portal.TEAMS, "--set=rounds=" + AUDIT_ROWS_PER_TOPIC,
                    "--file", Host.ROOT.resolve("bench/estate.sql")).run();
            portal.scan();
            Quiet.await();
        });
        bystander.node(1).signal("STOP");
        return new Portal(options, database, cluster, bystander);
    }

    /** The small estate, with so many more topics on the frozen cluster, in the database alone. */
    Portal catalogue(int topics) throws Exception {
        Cluster cluster = Clusters.estate(Clusters.SMALL_ESTATE);
        Cluster bystander = Clusters.bystander();
        Database database = estate(Clusters.SMALL_ESTATE).database.copy("catalogue_" + topics);
        database.psql().with("--set=teams=" + Portal.TEAMS, "--set=topics=" + topics,
                "--file", Host.ROOT.resolve("bench/catalogue.sql")).run();
        return new Portal(options, database, cluster, bystander);
    }

    private Database copy(String name, Cluster cluster, Cluster bystander, Filler filler) throws Exception {
        var filled = new Database(name + "_" + schema(cluster));
        if (!Database.all().contains(filled)) {
            Host.say("Filling the database " + name);
            for (Database outdated : Database.all()) {
                if (outdated.name().startsWith(name + "_")) {
                    outdated.drop();
                }
            }
            if (bystander != null) {
                bystander.node(1).signal("CONT");
            }
            Database draft = Database.empty("draft");
            try (var portal = new Portal(options, draft, cluster, bystander)) {
                filler.fill(portal.settled());
            }
            draft.sql("VACUUM (FREEZE, ANALYZE)");
            draft.renameTo(filled);
        }
        return filled.copy(name);
    }

    /** A digest of the binary's migrations. */
    private String schema(Cluster cluster) throws Exception {
        if (schema == null) {
            schema = empty("schema_probe", cluster).database
                    .sql("SELECT left(md5(string_agg(checksum, '' ORDER BY version)), 8) FROM _sqlx_migrations");
        }
        return schema;
    }
}
