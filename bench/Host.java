// The machine that the benchmark runs on: its folders, its ports, and waiting and reporting.

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

final class Host {
    static final Path ROOT = Path.of(System.getProperty("bench.root"));
    static final Path STATE = Path.of(System.getProperty("bench.state")).toAbsolutePath();

    private static final long STARTED = System.nanoTime();
    // Below the ports that Linux gives to outgoing connections, so that a restart finds them free.
    private static int nextPort = ThreadLocalRandom.current().nextInt(20_000, 30_000);

    private Host() {}

    static void say(String text) {
        System.err.printf("[%3.0fs] %s%n", secondsSince(STARTED), text);
    }

    static double secondsSince(long nanoTime) {
        return (System.nanoTime() - nanoTime) / 1e9;
    }

    static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalStateException(otherwise);
        }
    }

    static void await(String what, int seconds, int pauseMillis, Callable<Boolean> done) throws Exception {
        long start = System.nanoTime();
        while (!done.call()) {
            require(secondsSince(start) < seconds, "waited " + seconds + " s for " + what);
            Thread.sleep(pauseMillis);
        }
    }

    static synchronized int freePort() {
        while (true) {
            try (var socket = new ServerSocket(nextPort++, 1, InetAddress.getByName("127.0.0.1"))) {
                return socket.getLocalPort();
            } catch (IOException taken) {
                require(nextPort < 32_768, "no port is free on 127.0.0.1: " + taken);
            }
        }
    }

    /** A path in the state folder, whose parent then exists. */
    static Path file(String name) throws IOException {
        Path path = STATE.resolve(name);
        Files.createDirectories(path.getParent());
        return path;
    }

    static List<Path> list(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        }
    }

    static void delete(Path folder) throws IOException {
        if (!Files.exists(folder)) {
            return;
        }
        try (Stream<Path> entries = Files.walk(folder)) {
            for (Path entry : entries.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(entry);
            }
        }
    }

    /** What follows the label on its line in a file of /proc. */
    static String procValue(String file, String label) throws IOException {
        return Files.readAllLines(Path.of("/proc", file)).stream()
                .filter(line -> line.startsWith(label))
                .map(line -> line.substring(label.length()).replaceFirst("^[:\\s]+", ""))
                .findFirst()
                .orElse("unknown");
    }

    static double procMegabytes(String file, String label) throws IOException {
        return megabytes(procValue(file, label).replace(" kB", ""));
    }

    static double megabytes(String kibibytes) {
        return Long.parseLong(kibibytes.trim()) * 1024 / 1e6;
    }
}
