// The command lines that are measured, and what each prints when there is nothing to change.

import java.io.IOException;
import java.nio.file.Path;

record Programs(Options options) {
    static final String BASELINE_UNCHANGED = "Found 0 missing and 0 differing.";
    static final String UNCHANGED = "No changes.";
    static final String GITOPS_UNCHANGED = "[SUCCESS] There is nothing to change.";

    Command baseline(String verb, Cluster cluster, int topics, int partitions) throws IOException {
        return Command.of("java", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                "-cp", System.getProperty("java.class.path"),
                "Baseline", verb, cluster.clientFile(), Inputs.names(topics), partitions);
    }

    Command direct(String verb, Cluster cluster, Path file) {
        return options.topicdesk(verb, "-f", file, "--command-config", cluster.clientFile());
    }

    /** It deletes what the file doesn't declare, so give it a cluster that holds nothing else. */
    Command gitops(String verb, Cluster cluster, Path file) {
        return options.topicdesk("gitops", "-f", file, "-c", cluster.clientFile(), verb);
    }

    Command through(String verb, Portal portal, Path file) {
        return options.topicdesk(verb, "-f", file, "--cluster", Portal.CLUSTER)
                .env("TOPICDESK_URL", portal.url())
                .env("TOPICDESK_TOKEN", portal.token());
    }
}
