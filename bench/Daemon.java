// A named server that can outlive the benchmark. Only the very process that was started is signalled.

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

record Daemon(String name) {
    private static boolean ending;

    /** After Ctrl-C a job runs on for a moment, and must not start what the clean-up has stopped. */
    static synchronized void startNoMore() {
        ending = true;
    }

    static List<Daemon> running() throws IOException {
        return Host.list(Host.STATE.resolve("run")).stream()
                .map(file -> new Daemon(file.getFileName().toString()))
                .filter(Daemon::isRunning)
                .toList();
    }

    Path log() throws IOException {
        return Host.file("logs/" + name + ".log");
    }

    void start(Command command) throws IOException {
        synchronized (Daemon.class) {
            Host.require(!ending, "interrupted");
            var builder = command.under("setsid").builder().directory(new File("/"));
            long pid = builder.redirectErrorStream(true).redirectOutput(log().toFile()).start().pid();
            Files.writeString(Host.file("run/" + name), pid + " " + identity(pid));
        }
    }

    Optional<ProcessHandle> process() {
        try {
            String[] saved = Files.readString(Host.STATE.resolve("run/" + name)).split(" ", 2);
            long pid = Long.parseLong(saved[0]);
            boolean isOurs = saved[1].equals(identity(pid)) && !stat(pid)[0].equals("Z");
            return isOurs ? ProcessHandle.of(pid) : Optional.empty();
        } catch (IOException gone) {
            return Optional.empty();
        }
    }

    boolean isRunning() {
        return process().isPresent();
    }

    long pid() throws IOException {
        Optional<ProcessHandle> process = process();
        if (process.isEmpty()) {
            throw new IllegalStateException(name + " has stopped. The end of " + log() + ":\n" + Command.tail(log()));
        }
        return process.get().pid();
    }

    void awaitLine(String text) throws Exception {
        Host.await(name + " to start", 900, 200, () -> pid() > 0 && Files.readString(log()).contains(text));
    }

    void signal(String signal) throws Exception {
        Optional<ProcessHandle> process = process();
        if (process.isPresent()) {
            new ProcessBuilder("bash", "-c", "kill -" + signal + " " + process.get().pid()).start().waitFor();
        }
    }

    /** Signals them all at once, and kills any that is still there after the given time. */
    static void stop(List<Daemon> daemons, String signal, int seconds) throws Exception {
        for (Daemon daemon : daemons) {
            daemon.signal("CONT");
            daemon.signal(signal);
        }
        long start = System.nanoTime();
        var left = new ArrayList<>(daemons);
        Host.await("servers to stop", seconds + 60, 20, () -> {
            left.removeIf(daemon -> !daemon.isRunning());
            if (Host.secondsSince(start) > seconds) {
                left.forEach(daemon -> daemon.process().ifPresent(ProcessHandle::destroyForcibly));
            }
            return left.isEmpty();
        });
    }

    /** The fields of /proc/PID/stat, from the state on. */
    static String[] stat(long pid) throws IOException {
        String line = Files.readString(Path.of("/proc/" + pid + "/stat"));
        return line.substring(line.lastIndexOf(") ") + 2).split(" ");
    }

    /** What tells a process from a later one with the same pid: its start time and the boot. */
    private static String identity(long pid) throws IOException {
        return stat(pid)[19] + " " + Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).trim();
    }
}
