// The Markdown table of results. Each row is printed as soon as it is known.

final class Report {
    private Report() {}

    static void begin(Options options) throws Exception {
        System.out.printf("%s, %d cores, %.0f GB, load %s at the start. Java %s. Scale %s.%n%n",
                Host.procValue("cpuinfo", "model name"), Runtime.getRuntime().availableProcessors(),
                Host.procMegabytes("meminfo", "MemTotal") / 1000, Host.procValue("loadavg", "").split(" ")[0],
                System.getProperty("java.version"), options.scale());
        System.out.println("| Job | Measured | Compared with | Ratio | Target | Result |\n|---|---|---|---|---|---|");
    }

    /** A time against a multiple of another. */
    static void ratio(String job, Samples seconds, String other, Samples otherSeconds, double limit) {
        double ratio = seconds.median() / otherSeconds.median();
        row(job, spread(seconds), other + ": " + spread(otherSeconds), "%.2f".formatted(ratio),
                "≤ " + plain(limit), verdict(ratio <= limit));
    }

    static void time(String job, Samples seconds, double limit) {
        row(job, spread(seconds), "", "", "≤ " + duration(limit), verdict(seconds.median() <= limit));
    }

    static void memory(String job, double megabytes, String comparison, double limit) {
        row(job, "%.0f MB".formatted(megabytes), comparison, "", "≤ " + plain(limit) + " MB",
                verdict(megabytes <= limit));
    }

    static void failed(String job) {
        row(job, "", "", "", "", "**failed**");
    }

    static void row(String... cells) {
        System.out.println("| " + String.join(" | ", cells) + " |");
    }

    static String verdict(boolean met) {
        return met ? "met" : "**missed**";
    }

    static String duration(double seconds) {
        if (seconds >= 1) {
            return "%.2f s".formatted(seconds);
        }
        return (seconds < 0.1 ? "%.1f ms" : "%.0f ms").formatted(seconds * 1000);
    }

    /** The median, then how many runs it is of, and their range where they are few. */
    static String spread(Samples seconds) {
        String range = seconds.count() == 1 || seconds.count() > 20 ? ""
                : ", " + duration(seconds.percentile(0)) + " to " + duration(seconds.percentile(100));
        return duration(seconds.median()) + " (n=" + seconds.count() + range + ")";
    }

    private static String plain(double number) {
        return String.valueOf(number).replaceFirst("\\.0$", "");
    }
}
