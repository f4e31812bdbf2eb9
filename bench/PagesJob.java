// The pages of a large portal: against a small one's, and during scans.

import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;

record PagesJob(Options options, Portals portals) {
    private static final int WARM_UP = 20;
    private static final int REQUESTS = 200;
    /** A slow page gets fewer requests, so that it takes no longer than this. */
    private static final double SECONDS_A_PAGE = 2;
    private static final int REQUESTS_DURING_SCANS = 300;

    void run() throws Exception {
        int topics = options.size(10_000);
        if (topics == Clusters.SMALL_ESTATE) {
            Host.say("Skipping the pages, since at this scale there is no larger portal to compare");
            return;
        }
        try (Portal small = portals.estate(Clusters.SMALL_ESTATE);
                Portal large = portals.estate(topics);
                var atSmall = new Browser(small.settled(), Clusters.SMALL_ESTATE);
                var atLarge = new Browser(large.settled(), topics)) {
            String down = "clusters WHERE error IS NOT NULL AND name = '" + Portal.BYSTANDER + "'";
            Host.await("the portal to find its second cluster frozen", 60, 200, () -> large.database.count(down) == 1);
            compare(atLarge, atLarge.pages, atSmall, atSmall.pages);
            compare(atLarge, atLarge.variants, atSmall, atSmall.variants);
            duringScans(large, atLarge);
        }
    }

    private void compare(Browser atLarge, List<Browser.Page> large, Browser atSmall, List<Browser.Page> small)
            throws Exception {
        for (int page = 0; page < large.size(); page++) {
            var largeSeconds = new Samples();
            var smallSeconds = new Samples();
            // The first pass only warms up.
            for (int requests : new int[] {WARM_UP, REQUESTS}) {
                largeSeconds = new Samples();
                smallSeconds = new Samples();
                long start = System.nanoTime();
                for (int i = 0; i < requests && (i < 5 || Host.secondsSince(start) < SECONDS_A_PAGE); i++) {
                    largeSeconds.add(atLarge.open(large.get(page)));
                    smallSeconds.add(atSmall.open(small.get(page)));
                }
            }
            double ratio = largeSeconds.median() / smallSeconds.median();
            Report.row("Page: " + large.get(page).name(), Report.spread(largeSeconds),
                    "100 topics: " + Report.duration(smallSeconds.median()), "%.2f".formatted(ratio),
                    "≤ 5 ms, and ≤ 2", Report.verdict(largeSeconds.median() <= 0.005 && ratio <= 2));
        }
    }

    /** One scan follows another for as long as the pages are asked for, and the pages go on until the scans end. */
    private void duringScans(Portal portal, Browser browser) throws Exception {
        List<Samples> seconds = browser.pages.stream().map(page -> new Samples()).toList();
        var enough = new AtomicBoolean();
        var scans = new FutureTask<Void>(() -> {
            for (int scan = 0; scan < Math.min(options.runs(), 3) || !enough.get(); scan++) {
                portal.scan();
            }
            return null;
        });
        new Thread(scans).start();
        try {
            while (!scans.isDone()) {
                for (int page = 0; page < seconds.size(); page++) {
                    seconds.get(page).add(browser.open(browser.pages.get(page)));
                }
                enough.set(seconds.get(0).count() >= REQUESTS_DURING_SCANS);
            }
        } finally {
            enough.set(true);
        }
        scans.get();
        for (int page = 0; page < seconds.size(); page++) {
            Samples taken = seconds.get(page);
            Report.row("Page during scans, p99: " + browser.pages.get(page).name(),
                    "%s (n=%d, slowest %s)".formatted(Report.duration(taken.percentile(99)), taken.count(),
                            Report.duration(taken.percentile(100))),
                    "", "", "< 50 ms", Report.verdict(taken.percentile(99) < 0.05));
        }
    }
}
