// A large portal as a process: its start, its scans, adoption, and its memory.

import java.util.stream.Collectors;

record PortalJobs(Options options, Programs programs, Portals portals) {
    /** What the memory may grow by and still count as flat. */
    private static final double FLAT = 1.1;
    /** Their rows do change: when a scan ran, the request for it, its token's use, and the leader's pulse. */
    private static final String BOOKKEEPING = "'clusters', 'usage_clocks', 'changes', 'tokens', 'heartbeats', 'leases'";

    void start() throws Exception {
        Portal portal = portals.estate(topics());
        var seconds = new Samples();
        for (int run = 0; run < options.runs(); run++) {
            Quiet.await();
            try (portal) {
                seconds.add(portal.start());
            }
        }
        Report.time("Start to ready", seconds, 1);
    }

    void scan() throws Exception {
        int topics = topics();
        try (Portal portal = portals.estate(topics)) {
            portal.settled();
            var contest = new Contest();
            Command plan = programs.baseline("plan", Clusters.estate(topics), topics, Clusters.ESTATE_PARTITIONS);
            var baseline = contest.add(plan, Programs.BASELINE_UNCHANGED);
            var scans = contest.add(() -> {
                portal.scan();
                Quiet.await();
                return new Command.Result(portal.metric("topicdesk_scan_seconds"), 0, "");
            });
            String before = portal.database.sql("SELECT pg_current_xact_id()");
            contest.run(options.runs());
            checkObserved(portal);
            Report.ratio("Scan of %,d topics".formatted(topics), scans.seconds, "baseline's plan", baseline.seconds, 1);
            String rewritten = rowsWrittenSince(portal.database, before);
            Report.row("Rows rewritten by those scans", rewritten.isEmpty() ? "0" : rewritten, "", "", "0",
                    Report.verdict(rewritten.isEmpty()));
        }
    }

    void adopt() throws Exception {
        int topics = topics();
        var seconds = new Samples();
        for (int run = 0; run < Math.min(options.runs(), 3); run++) {
            try (Portal portal = portals.estate(topics)) {
                portal.database.sql("SET client_min_messages = warning",
                        "TRUNCATE topics, kafka_users, managed_acls CASCADE");
                seconds.add(portal.settled().adopt(Clusters.topics(topics)));
                Host.require(portal.database.count("grant_rules") == 2L * topics, "not every ACL became a grant");
            }
        }
        Report.time("Adopt %,d topics with their %,d ACLs".formatted(topics, 2 * topics), seconds, 5);
    }

    void memory() throws Exception {
        var resident = new Samples();
        try (Portal portal = portals.estate(topics()); var browser = new Browser(portal.settled(), topics())) {
            for (int scan = 1; scan <= options.scans(); scan++) {
                portal.scan();
                for (Browser.Page page : browser.pages) {
                    browser.open(page);
                }
                double megabytes = portal.megabytes("VmRSS");
                resident.add(megabytes);
                if (scan % 10 == 0) {
                    Host.say("%.0f MB after %d scans".formatted(megabytes, scan));
                }
            }
            checkObserved(portal);
            // The first fifth is left out, since pools and caches are still filling.
            double early = resident.part(0.2, 0.4).median();
            double late = resident.part(0.8, 1).median();
            String job = "Resident memory over " + options.scans() + " scans";
            Report.memory(job + ", last fifth", late, "peak: %.0f MB".formatted(portal.megabytes("VmHWM")), 100);
            Report.row(job + ", growth", "%.0f MB".formatted(late), "second fifth: %.0f MB".formatted(early),
                    "%.2f".formatted(late / early), "≤ " + FLAT, Report.verdict(late / early <= FLAT));
        }
    }

    private int topics() {
        return options.size(10_000);
    }

    /** The scans must have seen all of the estate, and found it as recorded. */
    private void checkObserved(Portal portal) throws Exception {
        String here = " WHERE cluster = '" + Portal.CLUSTER + "'";
        Database database = portal.database;
        Host.require(database.count("observed_topics" + here) == topics(), "the scan missed topics");
        Host.require(database.count("observed_acls" + here) >= 2L * topics(), "the scan missed ACLs");
        Host.require(database.count("observed_names" + here + " AND kind = 'group'") == topics(),
                "the scan missed groups");
        Host.require(database.count("drift") == 0, "the scan found drift");
    }

    /** As "3 in topics, 1 in grants". A row's xmin is the transaction that last wrote it. */
    private static String rowsWrittenSince(Database database, String transaction) throws Exception {
        String query = database
                .sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
                        + " AND tablename NOT IN (" + BOOKKEEPING + ")")
                .lines()
                .map(table -> "SELECT count(*) || ' in %s' FROM %<s WHERE xmin::text::bigint > %s HAVING count(*) > 0"
                        .formatted(table, transaction))
                .collect(Collectors.joining(" UNION ALL "));
        return database.sql(query).replace("\n", ", ");
    }
}
