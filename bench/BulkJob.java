// One team's many grants through the portal, against direct mode, and what they cost another team meanwhile.

import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.admin.Admin;

record BulkJob(Options options, Programs programs, Portals portals) {
    private static final double LIMIT = 4;
    private static final int TOPICS = 100;
    private static final String PLANNED = " to add, 0 to change, 0 to remove.";
    private static final String APPLIED = " done.";

    void run() throws Exception {
        int users = Math.max(1, options.size(500));
        int grants = users * Inputs.GRANTS_PER_USER;
        Cluster cluster = Clusters.scratch();
        Path file = Inputs.grants(TOPICS, users);
        var direct = new Times(new Samples(), new Samples());
        var through = new Times(new Samples(), new Samples());
        var writes = new Samples();
        try (Admin admin = cluster.admin()) {
            // One round warms up. The timed ones are followed by as many with the other team in them.
            int runs = Math.min(options.runs(), 3);
            for (int round = 0; round <= 2 * runs; round++) {
                boolean counts = round > 0 && round <= runs;
                if (round <= runs) {
                    Seed.wipe(cluster, admin);
                    direct.run(programs.direct("plan", cluster, file), programs.direct("apply", cluster, file), counts);
                }
                Seed.wipe(cluster, admin);
                try (Portal portal = portals.empty("bulk", cluster)) {
                    Command plan = programs.through("plan", portal.settled(), file);
                    var work = new FutureTask<>(() -> through.run(plan, programs.through("apply", portal, file), counts));
                    new Thread(work).start();
                    while (round > runs && !work.isDone()) {
                        writes.add(portal.createTopic("team-1", "meanwhile-" + writes.count()));
                        Thread.sleep(100);
                    }
                    work.get();
                    Host.require(portal.database.count("grants WHERE status = 'active'") == grants,
                            "not every grant was made");
                }
            }
            Seed.wipe(cluster, admin);
        }
        Report.ratio("Plan %,d grants through the portal".formatted(grants), through.plan, "direct", direct.plan, LIMIT);
        Report.ratio("Apply them", through.apply, "direct", direct.apply, LIMIT);
        double longest = writes.percentile(100);
        Report.row("Another team's slowest write meanwhile", Report.duration(longest),
                "the median: " + Report.spread(writes), "", "< 1 s", Report.verdict(longest < 1));
    }

    private record Times(Samples plan, Samples apply) {
        Times run(Command planning, Command applying, boolean counts) throws Exception {
            if (counts) {
                Quiet.await();
            }
            double planned = planning.shown().run().expect(PLANNED).seconds();
            double applied = applying.shown().run().expect(APPLIED).seconds();
            if (counts) {
                plan.add(planned);
                apply.add(applied);
            }
            return this;
        }
    }
}
