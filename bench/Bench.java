// The benchmark's entry point: picks the jobs, runs them, and looks after the state folder.

import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashSet;
import java.util.List;

final class Bench {
    private static final List<String> FOLDERS = List.of("kafka", "postgres", "files", "logs", "run");

    private static FileChannel lock;

    private interface Work {
        void run() throws Exception;
    }

    private record Job(String group, String name, Work work) {}

    private Bench() {}

    public static void main(String[] arguments) throws Exception {
        try {
            System.exit(run(Options.parse(arguments)) ? 0 : 1);
        } catch (IllegalStateException failure) {
            System.err.println("error: " + failure.getMessage());
            System.exit(1);
        }
    }

    private static boolean run(Options options) throws Exception {
        Command.verbose = options.verbose();
        List<String> words = options.words();
        switch (String.join(" ", words)) {
            case "seed" -> {
                lockState();
                seed(options);
            }
            case "stop" -> {
                lockState();
                stop();
            }
            case "down" -> {
                lockState();
                Daemon.stop(List.of(Database.SERVER), "QUIT", 10);
                Daemon.stop(Daemon.running(), "KILL", 0);
                for (String folder : FOLDERS) {
                    Host.delete(Host.STATE.resolve(folder));
                }
                Host.say("The servers are stopped, and their data is deleted");
            }
            default -> {
                return measure(options, chosen(jobs(options), words));
            }
        }
        return true;
    }

    private static List<Job> jobs(Options options) {
        var programs = new Programs(options);
        var portals = new Portals(options);
        var cli = new CliJobs(options, programs, portals);
        var portal = new PortalJobs(options, programs, portals);
        var scaling = new ScalingJobs(options, programs, portals);
        return List.of(
                new Job("cli", "create", cli::create),
                new Job("cli", "plan", cli::plan),
                new Job("portal", "start", portal::start),
                new Job("portal", "pages", new PagesJob(options, portals)::run),
                new Job("portal", "catalogue", new CatalogueJob(options, portals)::run),
                new Job("portal", "history", new HistoryJob(options, portals)::run),
                new Job("portal", "scan", portal::scan),
                new Job("portal", "adopt", portal::adopt),
                new Job("portal", "bulk", new BulkJob(options, programs, portals)::run),
                new Job("portal", "memory", portal::memory),
                new Job("on-call", "messages", new MessagesJob(options, portals)::run),
                new Job("on-call", "lag", new LagJob(options, portals)::run),
                new Job("scaling", "scale-topics", scaling::topics),
                new Job("scaling", "scale-grants", scaling::grants),
                new Job("scaling", "scale-file", scaling::fileSize));
    }

    /** In the order in which they were named. */
    private static List<Job> chosen(List<Job> jobs, List<String> words) {
        var chosen = new LinkedHashSet<Job>();
        for (String word : words) {
            List<Job> named = jobs.stream().filter(job -> word.equals(job.group) || word.equals(job.name)).toList();
            Host.require(!named.isEmpty(), word + " is no job or option. See scripts/bench --help");
            chosen.addAll(named);
        }
        return words.isEmpty() ? jobs : List.copyOf(chosen);
    }

    private static boolean measure(Options options, List<Job> jobs) throws Exception {
        lockState();
        // It also runs on Ctrl-C.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            Daemon.startNoMore();
            attempt("cleaning up", options.keep() ? Bench::tidy : Bench::stop);
        }));
        Report.begin(options);
        boolean passed = true;
        for (Job job : jobs) {
            tidy();
            Host.say("Running " + job.name);
            if (!attempt(job.name, job.work)) {
                Report.failed(job.name);
                passed = false;
            }
        }
        Host.say("Done");
        return passed;
    }

    private static boolean attempt(String what, Work work) {
        try {
            work.run();
            return true;
        } catch (Exception failure) {
            Object why = failure instanceof IllegalStateException ? failure.getMessage() : failure;
            Host.say("Failed at " + what + ": " + why);
            return false;
        }
    }

    private static void seed(Options options) throws Exception {
        Clusters.estate(options.size(10_000));
        Clusters.estate(Clusters.SMALL_ESTATE);
        Clusters.plain(options.size(10_000));
        Clusters.plain(options.size(1000));
        Clusters.messages(options.size(1_000_000));
        Clusters.lagging();
        Clusters.bystander();
        Clusters.scratch();
    }

    /** Ends any portal, and thaws any broker. */
    private static void tidy() throws Exception {
        Daemon.stop(named(Portal.DAEMON_PREFIX), "KILL", 0);
        for (Daemon node : named(Cluster.CONTROLLER_PREFIX)) {
            node.signal("CONT");
        }
    }

    /** Cleanly, so that the next start needs no recovery. A broker needs its controller for that. */
    private static void stop() throws Exception {
        tidy();
        Host.say("Stopping the servers");
        Daemon.stop(List.of(Database.SERVER), "INT", 60);
        Daemon.stop(named(Cluster.BROKER_PREFIX), "TERM", 300);
        Daemon.stop(Daemon.running(), "TERM", 300);
        Host.say("The servers are stopped. Their data is in " + Host.STATE + " until scripts/bench down");
    }

    private static List<Daemon> named(String prefix) throws Exception {
        return Daemon.running().stream().filter(daemon -> daemon.name().startsWith(prefix)).toList();
    }

    /** Held until the process ends. The lock's file also marks the folder as the benchmark's to empty. */
    private static void lockState() throws Exception {
        Path file = Host.file("bench.lock");
        Host.require(Files.exists(file) || Host.list(Host.STATE).isEmpty(),
                Host.STATE + " holds other files. Name an empty folder");
        lock = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        Host.require(lock.tryLock() != null, "another scripts/bench is using " + Host.STATE);
    }
}
