// The access report for a past quarter against today's, with a long history.

import java.time.LocalDate;
import java.time.ZoneOffset;

record HistoryJob(Options options, Portals portals) {
    void run() throws Exception {
        int topics = options.size(10_000);
        try (Portal portal = portals.estate(topics)) {
            portal.database.psql().with("--set=teams=" + Portal.TEAMS, "--set=changes=" + options.size(1_000_000),
                    "--file", Host.ROOT.resolve("bench/history.sql")).run();
            try (var browser = new Browser(portal.settled(), topics)) {
                LocalDate end = LocalDate.now(ZoneOffset.UTC).minusMonths(3);
                String quarter = "&from=" + end.minusMonths(3).plusDays(1) + "&to=" + end;
                compare(browser, "Report for a quarter, a page", "/report?cluster=" + Portal.CLUSTER, quarter, 50);
                compare(browser, "Report for a quarter, as CSV", "/report/export?format=csv", quarter, options.runs());
            }
            String rows = "SELECT count(*) FROM (SELECT xmin FROM access_history UNION ALL SELECT xmin FROM topic_history"
                    + " UNION ALL SELECT xmin FROM history_gaps UNION ALL SELECT xmin FROM uses) rows WHERE xmin::text::bigint > ";
            String before = portal.database.sql("SELECT pg_current_xact_id()");
            portal.scan();
            Quiet.await();
            String written = portal.database.sql(rows + before);
            Report.row("History written by a scan with no change", written + " rows", "", "", "0",
                    Report.verdict(written.equals("0")));
        }
    }

    /** The first turn only warms up. */
    private static void compare(Browser browser, String name, String path, String quarter, int turns) throws Exception {
        Browser.Page past = browser.adminPage(path + quarter, "past-");
        Browser.Page today = browser.adminPage(path, Clusters.producer(0));
        var pastSeconds = new Samples();
        var todaySeconds = new Samples();
        browser.open(past);
        browser.open(today);
        for (int turn = 0; turn < turns; turn++) {
            pastSeconds.add(browser.open(past));
            todaySeconds.add(browser.open(today));
        }
        Report.ratio(name, pastSeconds, "today's", todaySeconds, 3);
    }
}
