// Waits until the benchmark's servers are idle, so that no run pays for the one before it.

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

final class Quiet {
    private static final int WINDOW_MILLIS = 200;
    /** Of 10 ms each, so a quarter of a core. Eight idle brokers take about half of that. */
    private static final int IDLE_TICKS = 5;
    private static final int PATIENCE_SECONDS = 90;

    private Quiet() {}

    static void await() throws Exception {
        var pids = new ArrayList<Long>();
        for (Daemon daemon : Daemon.running()) {
            daemon.process().ifPresent(process -> {
                pids.add(process.pid());
                process.children().forEach(child -> pids.add(child.pid()));
            });
        }
        long start = System.nanoTime();
        long before = ticks(pids);
        for (int idleWindows = 0; idleWindows < 2; ) {
            if (Host.secondsSince(start) > PATIENCE_SECONDS) {
                Host.say("The servers are still busy after " + PATIENCE_SECONDS + " s, which may slow the next run");
                return;
            }
            Thread.sleep(WINDOW_MILLIS);
            long now = ticks(pids);
            idleWindows = now - before <= IDLE_TICKS ? idleWindows + 1 : 0;
            before = now;
        }
    }

    private static long ticks(List<Long> pids) {
        return pids.stream().mapToLong(Quiet::ticks).sum();
    }

    private static long ticks(long pid) {
        try {
            String[] stat = Daemon.stat(pid);
            return Long.parseLong(stat[11]) + Long.parseLong(stat[12]);
        } catch (IOException ended) {
            return 0;
        }
    }
}
