// The lag of many groups that are all behind, with a full day of history.

import java.util.List;
import org.apache.kafka.clients.admin.Admin;

record LagJob(Options options, Portals portals) {
    private static final int SCAN_INTERVAL_SECONDS = 30;
    private static final int POINTS_A_DAY = 288;
    private static final int STEP_MILLISECONDS = 300_000;

    void run() throws Exception {
        int groups = options.size(10_000);
        Cluster cluster = Clusters.lagging();
        try (Admin admin = cluster.admin(); Portal portal = portals.empty("lag", cluster)) {
            Seed.laggards(admin, groups, 0);
            portal.settled();
            Database database = portal.database;
            Host.await("the groups' lag", 600, 100, () -> database.count("observed_groups WHERE lag > 0") == groups);
            // The oldest of these are past their day.
            database.sql("""
                    INSERT INTO group_lags SELECT cluster, name, plotted_at - step * %d, step + 1, step
                    FROM generate_series(%d, 1, -1) AS step, observed_groups
                    """.formatted(STEP_MILLISECONDS, POINTS_A_DAY + 1), "VACUUM ANALYZE");
            var seconds = new Samples();
            for (int round = 1; round <= Math.min(options.runs(), 3); round++) {
                Seed.laggards(admin, groups, round);
                // So that each group that has moved gets a point.
                database.sql("UPDATE observed_groups SET plotted_at = 0");
                Quiet.await();
                String before = database.sql("SELECT activity_at FROM clusters");
                long start = System.nanoTime();
                portal.scan();
                Host.await("the groups' lag", 600, 200,
                        () -> !database.sql("SELECT activity_at FROM clusters").equals(before));
                seconds.add(Host.secondsSince(start));
                Host.require(database.count("observed_groups WHERE plotted_at > 0") == groups / 2,
                        "not every group that moved has a new point");
            }
            Report.time("A scan with the lag of %,d groups".formatted(groups), seconds, SCAN_INTERVAL_SECONDS);
            long old = database.count("group_lags WHERE at < extract(epoch FROM now()) * 1000 - "
                    + (POINTS_A_DAY + 1L) * STEP_MILLISECONDS);
            double megabytes = 0;
            for (String table : List.of("observed_groups", "group_lags")) {
                megabytes += Double.parseDouble(database.sql("SELECT pg_total_relation_size('" + table + "')")) / 1e6;
            }
            Report.row("Their storage, with a day of points each", "%.0f MB".formatted(megabytes),
                    "%,d points past their day".formatted(old), "", "None past a day", Report.verdict(old == 0));
        }
    }
}
