// Finding a message among a million, beside kcat, and ten searches at once.

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.regex.Pattern;
import java.util.stream.Stream;

record MessagesJob(Options options, Portals portals) {
    private static final int SEARCHES = 10;
    private static final Pattern CURSOR = Pattern.compile("\"next_cursor\":\"([^\"]+)\"");

    void run() throws Exception {
        int count = options.size(1_000_000);
        Cluster cluster = Clusters.messages(count);
        // Written last, so that each search reads all the others first.
        String wanted = Seed.orderId(count - 1);
        try (Portal portal = portals.empty("messages", cluster)) {
            portal.settled().adopt(List.of(Clusters.LARGE, Clusters.SMALL));
            var contest = new Contest();
            var grep = contest.add(kcat(cluster, "grep -F " + wanted), wanted);
            var jq = contest.add(kcat(cluster, "jq -c 'select(.order.id == \"" + wanted + "\")'"), wanted);
            var text = contest.add(search(portal, "--contains", wanted), wanted);
            var field = contest.add(search(portal, "--filter", "value.order.id == '" + wanted + "'"), wanted);
            contest.run(options.runs());
            Report.ratio("Find one by text", text.seconds, "kcat and grep", grep.seconds, 1);
            Report.ratio("Find one by a field", field.seconds, "kcat and jq", jq.seconds, 0.2);

            contest = new Contest();
            var large = contest.add(messages(portal, Clusters.LARGE), "order-");
            var small = contest.add(messages(portal, Clusters.SMALL), "order-");
            contest.run(2 * options.runs());
            Report.ratio("The newest 50", large.seconds, "1,000 messages", small.seconds, 2);
            atOnce(portal, wanted);
        }
    }

    private Command kcat(Cluster cluster, String pipe) throws IOException {
        return Command.of("bash", "-o", "pipefail", "-c", """
                kcat -C -e -q -b %s -t %s -X security.protocol=SASL_PLAINTEXT -X sasl.mechanism=PLAIN \
                -X sasl.username=%s -X sasl.password=%s | %s"""
                .formatted(cluster.bootstrap(), Clusters.LARGE, cluster.user(), Cluster.PASSWORD, pipe));
    }

    private Command messages(Portal portal, String topic) {
        return options.topicdesk("messages", topic, "--cluster", Portal.CLUSTER)
                .env("TOPICDESK_URL", portal.url())
                .env("TOPICDESK_TOKEN", portal.token());
    }

    private Command search(Portal portal, String option, String term) {
        return messages(portal, Clusters.LARGE).with("--from", "oldest", "--limit", 0, option, term);
    }

    private void atOnce(Portal portal, String wanted) throws Exception {
        try (var browser = new Browser(portal, 2)) {
            Browser.Page page = browser.memberPage("/clusters/main/" + Portal.CLUSTER, Clusters.LARGE);
            browser.open(page);
            double before = megabytes(portal);
            long start = System.nanoTime();
            var searches = new ArrayList<FutureTask<Boolean>>();
            for (int i = 0; i < SEARCHES; i++) {
                String term = i % 2 == 0 ? "contains=" + wanted : "filter=value.order.id=='" + wanted + "'";
                searches.add(new FutureTask<>(() -> finds(portal, term, wanted)));
                new Thread(searches.get(i)).start();
            }
            var seconds = new Samples();
            double peak = before;
            while (!searches.stream().allMatch(FutureTask::isDone)) {
                seconds.add(browser.open(page));
                peak = seconds.count() % 4 == 0 ? Math.max(peak, megabytes(portal)) : peak;
                Thread.sleep(10);
            }
            for (FutureTask<Boolean> search : searches) {
                Host.require(search.get(), "a search didn't find the message");
            }
            Report.memory("Ten searches at once: more memory", peak - before,
                    "All done in " + Report.duration(Host.secondsSince(start)), 150);
            Report.row("Ten searches at once: a page's p99",
                    "%s (n=%d)".formatted(Report.duration(seconds.percentile(99)), seconds.count()),
                    "", "", "< 50 ms", Report.verdict(seconds.percentile(99) < 0.05));
        }
    }

    private static boolean finds(Portal portal, String term, String wanted) throws IOException {
        String path = "/api/v1/clusters/%s/topics/%s/messages?from=oldest&%s&cursor="
                .formatted(Portal.CLUSTER, Clusters.LARGE, term);
        boolean found = false;
        for (String cursor = ""; cursor != null; ) {
            String page = portal.get(path + cursor);
            found |= page.contains(wanted);
            var next = CURSOR.matcher(page);
            cursor = next.find() ? next.group(1) : null;
        }
        return found;
    }

    /** Of the portal and its children together, with each shared page counted once. */
    private static double megabytes(Portal portal) throws IOException {
        ProcessHandle server = portal.process();
        double sum = 0;
        for (ProcessHandle process : Stream.concat(Stream.of(server), server.children()).toList()) {
            try {
                sum += Files.readAllLines(Path.of("/proc/" + process.pid() + "/smaps_rollup")).stream()
                        .filter(line -> line.startsWith("Pss:"))
                        .mapToDouble(line -> Host.megabytes(line.replaceAll("\\D", "")))
                        .sum();
            } catch (IOException ended) {
                Host.require(server.isAlive(), "the portal has stopped");
            }
        }
        return sum;
    }
}
