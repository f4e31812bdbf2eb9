// A Kafka cluster of the benchmark's own: formats it, starts it, and says how to reach it.

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.Uuid;

/** The user is the one whom the measured programs sign in as. */
record Cluster(String name, int brokers, int partitions, String user) {
    static final String SUPER_USER = "admin";
    static final String PASSWORD = "bench-only";
    static final String CONTROLLER_PREFIX = "controller-";
    static final String BROKER_PREFIX = "broker-";
    private static final String JARS = System.getProperty("bench.kafka") + "/*";

    interface Filler {
        void fill(Admin admin) throws Exception;
    }

    /** Starts what isn't running. The first time, or if that was cut short, it makes and fills the cluster. */
    Cluster up(Filler filler) throws Exception {
        Path filled = folder().resolve("filled");
        boolean isNew = !Files.exists(filled);
        if (!isNew && nodes().stream().allMatch(Daemon::isRunning)) {
            return this;
        }
        checkLimits();
        if (isNew) {
            Daemon.stop(nodes(), "KILL", 0);
            Host.delete(folder());
            format();
        }
        Host.say("Starting the cluster " + name);
        for (int id = 1; id <= brokers; id++) {
            if (!node(id).isRunning()) {
                node(id).start(Command.of("java", "-Xms512m", "-Xmx2g", "-cp", JARS,
                        "-Dorg.slf4j.simpleLogger.showDateTime=true",
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                        "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
                        "kafka.Kafka", settings(id)));
            }
        }
        for (Daemon node : nodes()) {
            node.awaitLine("Kafka Server started");
        }
        try (Admin admin = admin()) {
            if (isNew) {
                filler.fill(admin);
            }
            Seed.awaitLeaders(admin);
        }
        Files.writeString(filled, "");
        Host.say("The cluster " + name + " is ready");
        return this;
    }

    Daemon node(int id) {
        return new Daemon((id == 1 ? CONTROLLER_PREFIX : BROKER_PREFIX + id + "-") + name);
    }

    Path data(int id) {
        return folder().resolve("data-" + id);
    }

    /** Java client properties. */
    Path clientFile() {
        return clientFile(user);
    }

    String bootstrap() throws IOException {
        return Baseline.load(clientFile()).getProperty("bootstrap.servers");
    }

    /** A super user's client, for filling and checking. */
    Admin admin() throws IOException {
        Properties properties = Baseline.load(clientFile(SUPER_USER));
        properties.put("request.timeout.ms", "300000");
        properties.put("default.api.timeout.ms", "600000");
        return Admin.create(properties);
    }

    private List<Daemon> nodes() {
        return IntStream.rangeClosed(1, brokers).mapToObj(this::node).toList();
    }

    private Path folder() {
        return Host.STATE.resolve("kafka/" + name);
    }

    private Path settings(int id) {
        return folder().resolve("server-" + id + ".properties");
    }

    private Path clientFile(String who) {
        return folder().resolve(who + ".properties");
    }

    /** A partition takes one open file and up to two memory maps. The JVM raises its own soft limit. */
    private void checkLimits() throws IOException {
        int each = partitions / brokers + 2000;
        long files = Long.parseLong(Host.procValue("self/limits", "Max open files").split("\\s+")[1]);
        long maps = Long.parseLong(Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).get(0));
        Host.require(files >= each && maps >= 2L * each,
                "%s needs a ulimit -Hn of %d and a vm.max_map_count of %d. Raise them, or lower --scale"
                        .formatted(name, each, 2 * each));
    }

    private void format() throws Exception {
        Files.createDirectories(folder());
        String shared = Files.readString(Host.ROOT.resolve("bench/broker.properties"));
        String controller = "127.0.0.1:" + Host.freePort();
        List<String> addresses = IntStream.range(0, brokers).mapToObj(i -> "127.0.0.1:" + Host.freePort()).toList();
        Uuid clusterId = Uuid.randomUuid();
        for (int id = 1; id <= brokers; id++) {
            String client = "CLIENT://" + addresses.get(id - 1);
            Files.writeString(settings(id), shared + String.join("\n",
                    "node.id=" + id,
                    "process.roles=broker" + (id == 1 ? ",controller" : ""),
                    "listeners=" + client + (id == 1 ? ",CONTROLLER://" + controller : ""),
                    "advertised.listeners=" + client,
                    "controller.quorum.voters=1@" + controller,
                    "log.dirs=" + data(id) + "\n"));
            Command format = Command.of("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", JARS,
                    "kafka.tools.StorageTool", "format", "--cluster-id=" + clusterId, "--config", settings(id));
            for (String who : users()) {
                format = format.with("--add-scram", "SCRAM-SHA-512=[name=" + who + ",password=" + PASSWORD + "]");
            }
            format.run();
        }
        for (String who : users()) {
            Files.writeString(clientFile(who), """
                    bootstrap.servers=%s
                    security.protocol=SASL_PLAINTEXT
                    sasl.mechanism=SCRAM-SHA-512
                    sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
                    username="%s" password="%s";
                    """.formatted(String.join(",", addresses), who, PASSWORD));
        }
    }

    private List<String> users() {
        return user.equals(SUPER_USER) ? List.of(user) : List.of(SUPER_USER, user);
    }
}
