// What ten times the topics, the grants or the file size costs.

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;

record ScalingJobs(Options options, Programs programs, Portals portals) {
    private static final double LIMIT = 12;
    private static final int GRANTED_TOPICS = 100;
    private static final String VALID = "Valid: ";

    void topics() throws Exception {
        int few = options.size(1000);
        Cluster scratch = emptyScratch();
        var steps = new Steps();
        var contest = new Contest();
        try (Portal small = portals.plain(few);
                Portal large = portals.plain(10 * few);
                Portal empty = portals.empty("scale_topics", scratch)) {
            empty.settled();
            for (int topics : List.of(few, 10 * few)) {
                Portal portal = (topics == few ? small : large).settled();
                Cluster cluster = Clusters.plain(topics);
                Path file = Inputs.nativeFile(topics);
                Path gitops = Inputs.gitopsFile(topics);
                String adds = "Plan: " + topics + " to add, 0 to change, 0 to remove.";
                steps.add("validate", contest.add(options.topicdesk("validate", "-f", file), VALID));
                steps.add("validate, kafka-gitops",
                        contest.add(options.topicdesk("gitops", "-f", gitops, "validate"), "[VALID]"));
                steps.add("no-change plan", contest.add(programs.direct("plan", cluster, file), Programs.UNCHANGED));
                steps.add("no-change plan, kafka-gitops",
                        contest.add(programs.gitops("plan", cluster, gitops), Programs.GITOPS_UNCHANGED));
                steps.add("no-change plan through the portal",
                        contest.add(programs.through("plan", portal, file), Programs.UNCHANGED));
                steps.add("plan to create", contest.add(programs.direct("plan", scratch, file), adds));
                steps.add("plan to create through the portal",
                        contest.add(programs.through("plan", empty, file), adds));
            }
            contest.run(runs());
        }
        steps.report("%,d topics".formatted(10 * few), "%,d".formatted(few));
    }

    /** The sizes take turns on one broker, since each must have it to itself. */
    void grants() throws Exception {
        int few = Math.max(1, options.size(50));
        int grants = few * Inputs.GRANTS_PER_USER;
        var steps = new Steps();
        try {
            grants(few, steps);
            grants(10 * few, steps);
        } finally {
            steps.report("%,d grants".formatted(10 * grants), "%,d".formatted(grants));
        }
        emptyScratch();
    }

    private void grants(int users, Steps steps) throws Exception {
        Cluster cluster = emptyScratch();
        Path file = Inputs.grants(GRANTED_TOPICS, users);
        try (Portal portal = portals.empty("scale_grants", cluster)) {
            Command direct = programs.direct("plan", cluster, file);
            Command through = programs.through("plan", portal.settled(), file);
            String adds = " to add, 0 to change, 0 to remove.";
            var before = new Contest();
            steps.add("validate", before.add(options.topicdesk("validate", "-f", file), VALID));
            steps.add("plan to grant", before.add(direct, adds));
            steps.add("plan to grant through the portal", before.add(through, adds));
            before.run(runs());

            var once = new Samples();
            once.add(programs.through("apply", portal, file).shown().run().expect(" done.").seconds());
            steps.add("apply through the portal", once);
            Host.require(portal.database.count("grants WHERE status = 'active'") == users * Inputs.GRANTS_PER_USER,
                    "not every grant was made");

            var after = new Contest();
            steps.add("no-change plan", after.add(direct, Programs.UNCHANGED));
            steps.add("no-change plan through the portal", after.add(through, Programs.UNCHANGED));
            after.run(runs());
        }
    }

    void fileSize() throws Exception {
        int topics = options.size(1000);
        int few = options.size(800_000);
        var steps = new Steps();
        var contest = new Contest();
        try (Portal portal = portals.plain(topics)) {
            portal.settled();
            for (int bytes : List.of(few, 10 * few)) {
                Path file = Inputs.padded(topics, bytes);
                steps.add("validate", contest.add(options.topicdesk("validate", "-f", file), VALID));
                steps.add("no-change plan",
                        contest.add(programs.direct("plan", Clusters.plain(topics), file), Programs.UNCHANGED));
                steps.add("no-change plan through the portal",
                        contest.add(programs.through("plan", portal, file), Programs.UNCHANGED));
            }
            contest.run(runs());
        }
        steps.report("A file of %,d kB".formatted(few / 100), "%,d kB".formatted(few / 1000));
    }

    private int runs() {
        return Math.min(options.runs(), 3);
    }

    private static Cluster emptyScratch() throws Exception {
        Cluster cluster = Clusters.scratch();
        try (Admin admin = cluster.admin()) {
            Seed.wipe(cluster, admin);
        }
        return cluster;
    }

    /** Each step's times at the small size, and then at the large one. */
    private static final class Steps {
        private final Map<String, List<Samples>> times = new LinkedHashMap<>();

        void add(String step, Contest.Entry entry) {
            add(step, entry.seconds);
        }

        void add(String step, Samples seconds) {
            times.computeIfAbsent(step, absent -> new ArrayList<>()).add(seconds);
        }

        /** Leaves out the steps that a failed job didn't reach. */
        void report(String large, String small) {
            times.forEach((step, both) -> {
                if (both.size() == 2 && both.get(1).count() > 0) {
                    Report.ratio(large + ": " + step, both.get(1), small, both.get(0), LIMIT);
                }
            });
        }
    }
}
