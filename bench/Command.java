// A program to run, and the time and peak memory of its whole process.

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

record Command(List<String> words, Map<String, String> variables) {
    private static final int TIMEOUT_SECONDS = 300;
    private static final Set<String> SHOWN = ConcurrentHashMap.newKeySet();
    static boolean verbose;

    record Result(double seconds, double megabytes, String output) {
        Result expect(String text) {
            Host.require(output.contains(text),
                    "expected \"" + text + "\", but the output ends with:\n" + tail(output));
            return this;
        }
    }

    static Command of(Object... words) {
        return new Command(List.of(), Map.of()).with(words);
    }

    Command with(Object... more) {
        return new Command(Stream.concat(words.stream(), Arrays.stream(more).map(String::valueOf)).toList(), variables);
    }

    Command env(String name, String value) {
        var all = new TreeMap<>(variables);
        all.put(name, value);
        return new Command(words, all);
    }

    Command under(Object... wrapper) {
        var all = new ArrayList<>(of(wrapper).words);
        all.addAll(words);
        return new Command(all, variables);
    }

    /** Prints it for a shell, once, if that was asked for. */
    Command shown() {
        String line = Stream.concat(
                        variables.entrySet().stream().map(each -> each.getKey() + "=" + quote(each.getValue())),
                        words.stream().map(Command::quote))
                .collect(Collectors.joining(" "));
        if (verbose && SHOWN.add(line)) {
            System.err.println("    $ " + line);
        }
        return this;
    }

    ProcessBuilder builder() {
        var builder = new ProcessBuilder(words).redirectInput(new File("/dev/null"));
        // The caller's own settings could point a command at a cluster or a portal that is in use.
        builder.environment().keySet().removeIf(name -> name.matches("(?i)(KAFKA_|TOPICDESK_|PG).*|.*_proxy"));
        builder.environment().putAll(variables);
        return builder;
    }

    /** Runs it to its end, and fails unless it succeeds. */
    Result run() throws Exception {
        Path output = Files.createTempFile(Host.file("files/output").getParent(), "output", null);
        Path peak = Path.of(output + ".peak");
        try {
            var builder = under("/usr/bin/time", "-f", "%M", "-o", peak).builder();
            builder.redirectErrorStream(true).redirectOutput(output.toFile());
            long start = System.nanoTime();
            Process process = builder.start();
            boolean ended = process.waitFor(TIMEOUT_SECONDS, TimeUnit.SECONDS);
            double seconds = Host.secondsSince(start);
            if (!ended) {
                process.descendants().forEach(ProcessHandle::destroyForcibly);
                process.waitFor();
            }
            if (process.exitValue() != 0) {
                String how = ended ? " exited with " + process.exitValue() : " timed out";
                throw new IllegalStateException(String.join(" ", words) + how + ":\n" + tail(output));
            }
            return new Result(seconds, Host.megabytes(Files.readString(peak)), Files.readString(output));
        } finally {
            Files.deleteIfExists(output);
            Files.deleteIfExists(peak);
        }
    }

    static String tail(Path file) throws IOException {
        return tail(Files.readString(file));
    }

    static String tail(String text) {
        return text.substring(Math.max(0, text.length() - 1500)).strip();
    }

    private static String quote(String word) {
        return word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }
}
