// Search, what needs attention, and the catalogue's lists, with very many topics in the database.

import java.util.List;

record CatalogueJob(Options options, Portals portals) {
    private static final int REQUESTS = 100;

    void run() throws Exception {
        int topics = options.size(100_000);
        try (Portal small = portals.catalogue(Clusters.SMALL_ESTATE);
                Portal large = portals.catalogue(topics);
                var atSmall = new Browser(small.settled(), Clusters.SMALL_ESTATE);
                var atLarge = new Browser(large.settled(), Clusters.SMALL_ESTATE)) {
            for (String[] search : new String[][] {
                {"two words", "postal+address"}, {"a typo", "postal+adress"}, {"a schema's field", "postcode"},
                {"a word that all have", "events"}, {"a name's start", "billing-"}}) {
                alone(atLarge, "Search, " + search[0], atLarge.memberPage("/search?q=" + search[1], "/frozen/"));
            }
            alone(atLarge, "Attention, a member", atLarge.memberPage("/attention", "Nobody has written"));
            alone(atLarge, "Attention, an admin", atLarge.adminPage("/attention", "Nobody has written"));
            for (String path : List.of("/", "/topics", "/topics?sort=traffic", "/topics?sort=lag", "/topics?team=team-0",
                    "/topics?classification=internal", "/clusters/main/" + Portal.BYSTANDER)) {
                Samples many = time(atLarge, atLarge.memberPage(path, "/frozen/"));
                Samples few = time(atSmall, atSmall.memberPage(path, "/frozen/"));
                double ratio = many.median() / few.median();
                Report.row("Catalogue: " + path, Report.spread(many), "100 topics: " + Report.duration(few.median()),
                        "%.2f".formatted(ratio), "≤ 2", Report.verdict(ratio <= 2));
            }
        }
    }

    private static void alone(Browser browser, String name, Browser.Page page) throws Exception {
        Samples taken = time(browser, page);
        Report.row("Catalogue: " + name, Report.spread(taken), "", "", "≤ 20 ms", Report.verdict(taken.median() <= 0.02));
    }

    /** The first fifth only warms up. */
    private static Samples time(Browser browser, Browser.Page page) throws Exception {
        var seconds = new Samples();
        for (int i = -REQUESTS / 4; i < REQUESTS; i++) {
            double taken = browser.open(page);
            if (i >= 0) {
                seconds.add(taken);
            }
        }
        return seconds;
    }
}
