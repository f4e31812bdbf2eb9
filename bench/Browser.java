// A member and an admin, signed in by SQL, and the pages that they ask for.

import java.io.Closeable;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;

final class Browser implements Closeable {
    /** It is the first team's, and among the first hundred. */
    private static final int TOPIC = 42;

    record Page(String name, String path, byte[] request, byte[][] expected) {}

    /** One of each kind. Each shows as many rows at any size. */
    final List<Page> pages;
    /** Other ways to ask for the same kinds. */
    final List<Page> variants;

    private final Portal portal;
    private final Http http;
    private final String member;
    private final String admin;

    Browser(Portal portal, int topics) throws Exception {
        this.portal = portal;
        member = signIn("member", "/teams/" + Portal.TEAM);
        admin = signIn("admin", "/admins");
        String list = "/clusters/main/" + Portal.CLUSTER;
        String topic = Clusters.topic(TOPIC);
        String recent = Clusters.topic((topics - 2) / 2 * 2);
        pages = List.of(
                page("List", member, list, Clusters.topic(0), Clusters.topic(49)),
                page("Search", member, "/search?q=%05d".formatted(TOPIC), list + "/" + topic),
                page("Topic", member, list + "/" + topic, Clusters.producer(TOPIC), "reader-of-" + topic),
                page("Team", member, "/teams/" + Portal.TEAM, "bench-member", "/topics?team=" + Portal.TEAM),
                page("Audit", member, "/audit", recent, "person-"));
        variants = List.of(
                page("List of a team's topics", member, "/", Clusters.topic(0), Clusters.topic(98)),
                page("Search for a common word", member, "/search?q=orders", list + "/"),
                page("Audit as an admin", admin, "/audit", recent, "person-"),
                page("Audit searched by name", admin, "/audit?q=%05d".formatted(TOPIC), topic, "person-"));
        http = portal.connect();
    }

    Page memberPage(String path, String expected) {
        return page(path, member, path, expected);
    }

    Page adminPage(String path, String expected) {
        return page(path, admin, path, expected);
    }

    /** Returns the seconds from the request's first byte to the answer's last, and then checks the answer. */
    double open(Page page) throws IOException {
        long start = System.nanoTime();
        int status = http.send(page.request());
        double seconds = Host.secondsSince(start);
        for (byte[] text : page.expected()) {
            if (status != 200 || !http.bodyHolds(text)) {
                throw new IllegalStateException("%s answered %d, and without \"%s\"".formatted(
                        page.path(), status, new String(text, StandardCharsets.UTF_8)));
            }
        }
        return seconds;
    }

    @Override
    public void close() throws IOException {
        http.close();
    }

    private Page page(String name, String cookie, String path, String... expected) {
        Command.of("curl", "--cookie", cookie, portal.url() + path).shown();
        byte[][] texts = Arrays.stream(expected).map(Http::bytes).toArray(byte[][]::new);
        return new Page(name, path, Http.request("GET", path, "Cookie: " + cookie, ""), texts);
    }

    /** Returns the cookie. */
    private String signIn(String who, String group) throws Exception {
        UUID secret = UUID.randomUUID();
        portal.database.sql("""
                WITH person AS (
                    INSERT INTO people (id, issuer, subject, name, groups)
                    VALUES (gen_random_uuid(), '%s', '%s', 'bench-%<s', '{"listed": ["%s"]}') RETURNING id)
                INSERT INTO sessions (id_hash, person_id, csrf, id_token)
                SELECT sha256('%s'), id, 'none', 'none' FROM person
                """.formatted(portal.issuer(), who, group, secret));
        return "topicdesk_session=" + secret;
    }
}
