// The command line.

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

record Options(Path binary, int runs, int scans, double scale, boolean keep, boolean verbose, List<String> words) {
    static Options parse(String[] arguments) {
        Path binary = null;
        int runs = 5;
        int scans = 100;
        double scale = 1;
        boolean keep = false;
        boolean verbose = false;
        var words = new ArrayList<String>();
        for (Iterator<String> rest = List.of(arguments).iterator(); rest.hasNext(); ) {
            String word = rest.next();
            switch (word) {
                case "--binary" -> binary = Path.of(value(word, rest)).toAbsolutePath();
                case "--runs" -> runs = (int) number(word, rest, 1, 1000);
                case "--scans" -> scans = (int) number(word, rest, 5, 100_000);
                case "--scale" -> scale = number(word, rest, 0.01, 1);
                case "--keep" -> keep = true;
                case "--verbose" -> verbose = true;
                default -> words.add(word);
            }
        }
        Host.require(binary == null || Files.isRegularFile(binary) && Files.isExecutable(binary),
                binary + " is not a program");
        return new Options(binary, runs, scans, scale, keep, verbose, words);
    }

    /** A full size, scaled. */
    int size(int full) {
        return (int) Math.round(full * scale);
    }

    Command topicdesk(Object... arguments) {
        return Command.of(binary).with(arguments);
    }

    private static String value(String option, Iterator<String> rest) {
        Host.require(rest.hasNext(), option + " needs a value");
        return rest.next();
    }

    private static double number(String option, Iterator<String> rest, Number least, Number most) {
        String text = value(option, rest);
        double number = text.matches("\\d*\\.?\\d+") ? Double.parseDouble(text) : -1;
        Host.require(number >= least.doubleValue() && number <= most.doubleValue(),
                option + " takes a number from " + least + " to " + most);
        return number;
    }
}
