// A `topicdesk serve` process with its config file, an admin token, and calls to its API.

import java.io.Closeable;
import java.io.IOException;
import java.net.ConnectException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

final class Portal implements Closeable {
    static final String TEAM = "team-0";
    static final int TEAMS = 10;
    /** The name of the cluster under test, and of the second one. */
    static final String CLUSTER = "bench";
    static final String BYSTANDER = "frozen";
    static final String DAEMON_PREFIX = "portal-";

    final Database database;
    private final Options options;
    private final Daemon daemon;
    private final int port = Host.freePort();
    private final Path config;
    private final String token;

    /** Migrates the database, and starts nothing. The second cluster may be null. */
    Portal(Options options, Database database, Cluster cluster, Cluster bystander) throws Exception {
        this.options = options;
        this.database = database;
        daemon = new Daemon(DAEMON_PREFIX + database.name());
        var text = new StringBuilder("""
                [server]
                listen = "127.0.0.1:%d"
                public_url = "%s"

                [database]
                url = "%s"

                [oidc]
                issuer = "%s"
                client_id = "topicdesk"
                client_secret = "bench-only"
                team_pattern = "/teams/{team}"
                admin_groups = ["/admins"]
                """.formatted(port, url(), database.url(), issuer()));
        for (int team = 0; team < TEAMS; team++) {
            text.append("\n[[teams]]\nname = \"team-").append(team).append("\"\n");
        }
        text.append(section(CLUSTER, cluster)).append(bystander == null ? "" : section(BYSTANDER, bystander));
        config = Files.writeString(Host.file("files/" + database.name() + ".toml"), text);
        token = options.topicdesk("token", "create", "--config", config, "--admin", "--name", "bench")
                .run().output().strip();
    }

    /** Returns the seconds until /readyz answers. */
    double start() throws Exception {
        Command serve = options.topicdesk("serve", "--config", config).shown();
        long start = System.nanoTime();
        daemon.start(serve);
        Host.await("the portal to get ready", 120, 2, () -> daemon.pid() > 0 && isReady());
        return Host.secondsSince(start);
    }

    /** Starts it, and waits for its first scan and the work that follows. */
    Portal settled() throws Exception {
        String before = scannedAt();
        start();
        awaitScanAfter(before);
        Quiet.await();
        return this;
    }

    void scan() throws Exception {
        if (call("POST", "/api/v1/clusters/" + CLUSTER + "/scan", "").status() == 202) {
            Host.await("the scan", 600, 200, () -> database.count("changes WHERE state = 'pending'") == 0);
        }
        Host.require(metric("topicdesk_cluster_up") == 1, "the scan failed; see " + daemon.log());
    }

    /** Gives the first team the topics, with the ACLs that name them. Returns the seconds that it took. */
    double adopt(List<String> topics) throws Exception {
        String names = topics.stream().collect(Collectors.joining("\",\"", "[\"", "\"]"));
        String json = "{\"team\": \"" + TEAM + "\", \"select\": {\"topics\": " + names + "}}";
        double seconds = call("POST", "/api/v1/clusters/" + CLUSTER + "/adoptions", json).seconds();
        Host.require(database.count("topics WHERE status = 'active'") == topics.size(), "not every topic was adopted");
        return seconds;
    }

    /** Returns the seconds until the topic is on the broker. */
    double createTopic(String team, String name) throws IOException {
        String json = "{\"team\": \"" + team + "\", \"name\": \"" + name + "\", \"partitions\": 1}";
        Answer answer = call("POST", "/api/v1/clusters/" + CLUSTER + "/topics", json);
        Host.require(answer.status() == 201, name + " was still pending");
        return answer.seconds();
    }

    /** A gauge of the cluster under test. */
    double metric(String name) throws IOException {
        var line = Pattern.compile(name + "\\{cluster=\"" + CLUSTER + "\"} (\\S+)")
                .matcher(call("GET", "/metrics", "").body());
        Host.require(line.find(), "/metrics has no " + name);
        return Double.parseDouble(line.group(1));
    }

    /** VmRSS for the resident memory now, or VmHWM for its peak. */
    double megabytes(String field) throws IOException {
        return Host.procMegabytes(daemon.pid() + "/status", field);
    }

    ProcessHandle process() throws IOException {
        return ProcessHandle.of(daemon.pid()).orElseThrow();
    }

    String get(String path) throws IOException {
        return call("GET", path, "").body();
    }

    Http connect() throws IOException {
        return new Http(port);
    }

    String url() {
        return "http://127.0.0.1:" + port;
    }

    /** Nobody signs in, so no provider runs. */
    String issuer() {
        return url() + "/no-provider";
    }

    String token() {
        return token;
    }

    /** By SIGKILL, since a worker that waits for a frozen broker would hold up a shutdown. */
    @Override
    public void close() {
        daemon.process().ifPresent(process -> {
            process.destroyForcibly();
            process.onExit().join();
        });
    }

    private record Answer(int status, String body, double seconds) {}

    private Answer call(String method, String path, String json) throws IOException {
        byte[] request = Http.request(method, path, "Authorization: Bearer " + token, json);
        try (Http http = connect()) {
            long start = System.nanoTime();
            int status = http.send(request);
            double seconds = Host.secondsSince(start);
            Host.require(status / 100 == 2, path + " answered " + status + ": " + Command.tail(http.body()));
            return new Answer(status, http.body(), seconds);
        }
    }

    private boolean isReady() throws IOException {
        try (Http http = connect()) {
            return http.send(Http.request("GET", "/readyz", "Accept: */*", "")) == 200;
        } catch (ConnectException notListening) {
            return false;
        }
    }

    private String scannedAt() throws Exception {
        return database.sql("SELECT scanned_at FROM clusters WHERE name = '" + CLUSTER + "'");
    }

    private void awaitScanAfter(String before) throws Exception {
        Host.await("the first scan", 600, 100, () -> daemon.pid() > 0 && !scannedAt().equals(before));
    }

    /** Scans happen when a job asks for one, and so never behind its back. */
    private static String section(String name, Cluster cluster) throws IOException {
        String reading = cluster.name().matches("messages-.*|lagging") ? "messages.read = true" : "";
        return """

                [[clusters]]
                name = "%s"
                tier = "test"
                environments = ["dev"]
                bootstrap_servers = "%s"
                scan_interval = "1 hour"
                %s

                [clusters.connection]
                protocol = "SASL_PLAINTEXT"
                mechanism = "SCRAM-SHA-512"
                username = "%s"
                password = "%s"
                """.formatted(name, cluster.bootstrap(), reading, cluster.user(), Cluster.PASSWORD);
    }
}
