// Times several programs in turn, round after round, so that all meet the same conditions.

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

final class Contest {
    /** A program is not run again once it has taken this long in all. The report shows how often it ran. */
    private static final double BUDGET_SECONDS = 20;
    /** A warm-up is lost in a run this long, so that run counts. */
    private static final double LONG_RUN_SECONDS = 10;

    static final class Entry {
        final Samples seconds = new Samples();
        final Samples megabytes = new Samples();
        private final Callable<Command.Result> run;
        private double spent;

        private Entry(Callable<Command.Result> run) {
            this.run = run;
        }
    }

    private final List<Entry> entries = new ArrayList<>();

    Entry add(Callable<Command.Result> run) {
        entries.add(new Entry(run));
        return entries.get(entries.size() - 1);
    }

    /** A command that leaves the servers as they are, and whose output must hold the given text. */
    Entry add(Command command, String expected) {
        command.shown();
        return add(() -> command.run().expect(expected));
    }

    /** One round to warm up, then the timed ones. Each round starts with another entry. */
    void run(int rounds) throws Exception {
        for (int round = 0; round <= rounds; round++) {
            Quiet.await();
            for (int turn = 0; turn < entries.size(); turn++) {
                Entry entry = entries.get((round + turn) % entries.size());
                if (entry.spent > BUDGET_SECONDS || entry.seconds.count() == rounds) {
                    continue;
                }
                Command.Result result = entry.run.call();
                if (round > 0 || result.seconds() > LONG_RUN_SECONDS) {
                    entry.spent += result.seconds();
                    entry.seconds.add(result.seconds());
                    entry.megabytes.add(result.megabytes());
                }
            }
        }
    }
}
