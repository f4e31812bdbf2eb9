// The command line against the baseline: creating topics, and planning when nothing has changed.

import java.nio.file.Path;
import org.apache.kafka.clients.admin.Admin;

record CliJobs(Options options, Programs programs, Portals portals) {
    void create() throws Exception {
        int topics = options.size(1000);
        Cluster cluster = Clusters.scratch();
        Path file = Inputs.nativeFile(topics);
        String applied = "Applied: " + topics + " done.";
        try (Admin admin = cluster.admin()) {
            var creation = new Creation(cluster, admin, topics);
            Command baselineApply = programs.baseline("apply", cluster, topics, 1);
            Command gitopsApply = programs.gitops("apply", cluster, Inputs.gitopsFile(topics));
            var contest = new Contest();
            var baseline = contest.add(() -> creation.time(baselineApply, "Found " + topics + " missing"));
            var direct = contest.add(() -> creation.time(programs.direct("apply", cluster, file), applied));
            var gitops = contest.add(() -> creation.time(gitopsApply, "[SUCCESS] Applied"));
            var through = contest.add(() -> {
                Seed.wipe(cluster, admin);
                try (Portal portal = portals.empty("create_topics", cluster)) {
                    return creation.time(programs.through("apply", portal.settled(), file), applied);
                }
            });
            contest.run(options.runs());
            Seed.wipe(cluster, admin);
            compare("Create %,d topics".formatted(topics), baseline, direct, gitops, through, 0.6);
        }
    }

    void plan() throws Exception {
        plan(options.size(1000), 0.15, false);
        plan(options.size(10_000), 0.5, true);
    }

    private void plan(int topics, double limit, boolean withMemory) throws Exception {
        Cluster cluster = Clusters.plain(topics);
        Path file = Inputs.nativeFile(topics);
        try (Portal portal = portals.plain(topics)) {
            var contest = new Contest();
            var baseline = contest.add(programs.baseline("plan", cluster, topics, 1), Programs.BASELINE_UNCHANGED);
            var direct = contest.add(programs.direct("plan", cluster, file), Programs.UNCHANGED);
            Command gitopsPlan = programs.gitops("plan", cluster, Inputs.gitopsFile(topics));
            var gitops = contest.add(gitopsPlan, Programs.GITOPS_UNCHANGED);
            var through = contest.add(programs.through("plan", portal.settled(), file), Programs.UNCHANGED);
            contest.run(options.runs());
            String job = "No-change plan of %,d".formatted(topics);
            compare(job, baseline, direct, gitops, through, limit);
            if (withMemory) {
                String other = "baseline: %.0f MB".formatted(baseline.megabytes.median());
                Report.memory(job + ", native, peak memory", direct.megabytes.median(), other, 60);
                Report.memory(job + ", kafka-gitops, peak memory", gitops.megabytes.median(), other, 60);
            }
        }
    }

    private static void compare(String job, Contest.Entry baseline, Contest.Entry direct, Contest.Entry gitops,
            Contest.Entry through, double limit) {
        Report.ratio(job + ", native", direct.seconds, "baseline", baseline.seconds, limit);
        Report.ratio(job + ", kafka-gitops", gitops.seconds, "baseline", baseline.seconds, limit);
        Report.ratio(job + ", through the portal", through.seconds, "direct", direct.seconds, 2);
    }

    private record Creation(Cluster cluster, Admin admin, int topics) {
        /** Runs a command on the empty, idle broker, and checks what it has made. */
        Command.Result time(Command command, String expected) throws Exception {
            Seed.wipe(cluster, admin);
            Quiet.await();
            Command.Result result = command.shown().run().expect(expected);
            var names = Clusters.topics(topics);
            Host.await("the new topics to show", 120, 100, () -> admin.listTopics().names().get().containsAll(names));
            Seed.awaitLeaders(admin);
            Host.require(Baseline.differing(admin, names, 1) == 0, "the new topics' settings are wrong");
            return result;
        }
    }
}
