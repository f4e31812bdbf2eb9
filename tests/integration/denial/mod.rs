//! Every page and API route refuses whom it should. A route with no row in the tables fails the build.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::json;

use crate::support::{Cluster, Portal, Reply, stack};

const API: &str = include_str!("api.txt");
const PAGES: &str = include_str!("pages.txt");
/// Enough for any form to get as far as its permission check.
const FIELDS: &str = "name={fresh}&team=payments&cluster=test-int&environments=dev&partitions=9&principal={user}&role=producer\
    &group={user}&start=latest&reason=x&topics={stray}&prefix={fresh}-&credential={user}&person={person}&apply=1";

struct Row {
    who: String,
    method: Method,
    /// As the router spells it.
    route: String,
    /// With its query, and with `{id}` named.
    path: String,
    body: String,
}

fn rows(table: &str, short: &[(&str, &str)]) -> Vec<Row> {
    let row = |line: &str| {
        let mut words = line.split_whitespace().peekable();
        let (who, method, path) = (words.next().unwrap(), words.next().unwrap(), words.next().unwrap());
        let path = short
            .iter()
            .find_map(|(letter, long)| Some(format!("{long}{}", path.strip_prefix(letter)?)))
            .unwrap_or(path.into());
        let slot = ["{id}", "{group}", "{user}"].into_iter().find(|slot| path.contains(slot)).unwrap_or("{topic}");
        let filler =
            words.next_if_eq(&"as").and_then(|_| words.next()).map_or(slot.into(), |name| format!("{{{name}}}"));
        let (route, body) = (path.split('?').next().unwrap().into(), words.collect::<Vec<_>>().join(" "));
        Row { who: who.into(), method: method.parse().unwrap(), route, path: path.replace(slot, &filler), body }
    };
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(row).collect()
}

fn api_rows() -> Vec<Row> {
    rows(API, &[("C", "/clusters/{cluster}"), ("T", "/clusters/{cluster}/topics/{topic}")])
}

fn page_rows() -> Vec<Row> {
    rows(PAGES, &[("T", "/topics/{cluster}/{topic}"), ("U", "/users/{cluster}/{user}")])
}

impl Row {
    /// Whether a signed-in caller of this kind must be refused.
    fn refuses(&self, caller: &str) -> bool {
        let allowed: &[&str] = match self.who.as_str() {
            "public" | "visitor" => return false,
            "reader" => &["other team", "own team", "own team, read-only", "auditor"],
            "writer" => &["other team", "own team"],
            "seer" => &["own team", "own team, read-only", "auditor"],
            "team" => &["own team"],
            "viewer" => &["own team", "own team, read-only"],
            "admin" => &[],
            "auditor" => &["auditor"],
            unknown => panic!("nobody is called {unknown}"),
        };
        !allowed.contains(&caller)
    }
}

#[test]
fn every_route_has_a_row() {
    let listed =
        |rows: Vec<Row>| rows.into_iter().map(|row| format!("{} {}", row.method, row.route)).collect::<BTreeSet<_>>();
    let pages: BTreeSet<_> =
        topicdesk::http::pages::route_list().into_iter().map(|(method, path)| format!("{method} {path}")).collect();
    let document = serde_json::to_value(topicdesk::http::api::document()).unwrap();
    let paths = document["paths"].as_object().unwrap().iter();
    let name =
        |method: &String, path: &String| format!("{} {}", method.to_uppercase(), path.trim_start_matches("/api/v1"));
    let api: BTreeSet<_> =
        paths.flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |method| name(method, path))).collect();
    let unmatched = (&pages ^ &listed(page_rows()), &api ^ &listed(api_rows()));
    assert_eq!(unmatched, Default::default(), "these are routes with no row, or rows with no route");
}

/// A portal in which the team payments has one of everything.
pub struct Scene {
    pub portal: Portal,
    values: Vec<(&'static str, String)>,
    rows_before: i64,
    _member: rdkafka::consumer::BaseConsumer<crate::support::client::Witness>,
}

async fn scalar<T: for<'r> sqlx::Decode<'r, sqlx::Postgres> + sqlx::Type<sqlx::Postgres> + Send + Unpin>(
    portal: &Portal,
    sql: &'static str,
) -> T {
    sqlx::query_scalar(sql).fetch_one(&mut portal.database().await).await.unwrap()
}

const CHANGES: &str =
    "SELECT count(*) FROM audit WHERE outcome = 'done' AND action NOT LIKE 'session.%' AND action <> 'messages.read'";

impl Scene {
    pub async fn set(portal: Portal) -> Self {
        let (api, kafka) = (portal.as_team("payments").on("test-int"), Cluster::named("test-int"));
        let (topic, user, stray) = (portal.name("t-dev"), portal.name("u"), portal.name("stray"));
        api.post("/topics", json!({"name": topic, "environments": ["dev"]})).await.expect(201);
        api.post("/users", json!({"name": user})).await.expect(201);
        api.post(&format!("/users/{user}/credentials"), json!({})).await.expect(201);
        let grant = api
            .post(&format!("/topics/{topic}/grants"), json!({"principal": user, "role": "consumer"}))
            .await
            .expect(201);
        let versions = format!("/topics/{topic}/subjects/{topic}-value/versions");
        api.post(&versions, json!({"schema": "\"int\""})).await.expect(201);
        kafka.create_topic(&stray).await;
        kafka.set_config(&topic, "segment.ms", "999999").await;
        let drift = api.get_until("/drift", |page| page["drift"][0].is_object()).await;
        let request = api
            .post("/claims", json!({"team": "payments", "select": {"topics": [stray]}, "reason": "x"}))
            .await
            .expect(202);
        kafka.super_client().write(&topic, &[crate::support::records::record("1")]).await;
        kafka.super_client().commit(&user, &topic, &[(0, 0)]).await;
        // A park that waits, for another of the user's groups.
        let (busy, dead) = (portal.name("busy"), portal.team("payments", "test-int").topic("t-dlq").await);
        api.post(&format!("/topics/{topic}/grants"), json!({"principal": user, "role": "consumer", "group": busy}))
            .await
            .expect(201);
        let member = kafka.super_client().consumer(&topic, &busy);
        api.get_until(&format!("/groups/{busy}"), |group| group["kafka_state"] != "empty").await;
        api.post(&format!("/groups/{busy}/park"), json!({"topic": topic, "partition": 0, "dead_letter": dead}))
            .await
            .expect(202);
        let service = json!({"name": portal.name("s"), "environments": ["dev"], "consumes": [topic]});
        portal.as_team("payments").post("/services", service).await.expect(201);
        let expiring = api
            .post(
                &format!("/topics/{topic}/grants"),
                json!({"principal": user, "role": "producer", "expires": "2 days"}),
            )
            .await
            .expect(201);
        let connector =
            json!({"name": portal.name("c-dev"), "config": crate::connectors::log(&topic), "state": "paused"});
        api.post("/connectors", connector).await.expect(201);
        let (old, heir) = (
            portal.team("payments", "test-int").topic("old").await,
            portal.team("payments", "test-int").topic("heir").await,
        );
        api.post(&format!("/topics/{old}/grants"), json!({"principal": user, "role": "consumer"})).await.expect(201);
        api.put(
            &format!("/topics/{old}/deprecation"),
            json!({"reason": "Replaced.", "retire_at": "2090-01-01", "successor": heir}),
        )
        .await
        .expect(200);
        api.put(&format!("/topics/{old}/deprecation/shut-out"), json!({"starts_at": "2089-01-01", "lasts": "1 hour"}))
            .await
            .expect(200);
        let blocked = portal.team("payments", "test-int").user("blocked").await.name;
        api.post(&format!("/users/{blocked}/block"), json!({})).await.expect(200);
        let review = portal.as_admin().post("/reviews", json!({"title": "Spring"})).await.expect(201);

        let values = vec![
            ("old", old),
            ("blocked", blocked),
            ("review", review["id"].to_string()),
            ("item", scalar(&portal, "SELECT min(id)::text FROM review_items").await),
            ("name", "former".into()),
            ("connector", portal.name("c-dev")),
            ("service", portal.name("s")),
            ("expiring", expiring["id"].as_str().unwrap().into()),
            ("recovery", crate::support::text(&api.get("/recoveries").await.expect(200)["recoveries"][0]["id"])),
            ("partition", "0".into()),
            ("offset", "0".into()),
            ("cluster", "test-int".into()),
            ("group", "main".into()),
            ("team", "payments".into()),
            ("role", "consumer".into()),
            ("topic", topic),
            ("subject", portal.name("t-dev-value")),
            ("version", "1".into()),
            ("credential", user.clone()),
            ("user", user),
            ("stray", stray),
            ("fresh", portal.name("fresh")),
            ("prefix", portal.name("space-")),
            ("grant", grant["id"].as_str().unwrap().into()),
            ("drift", drift["drift"][0]["id"].to_string()),
            ("request", request["id"].to_string()),
            ("token", scalar(&portal, "SELECT id::text FROM tokens WHERE team = 'payments' LIMIT 1").await),
            (
                "person",
                scalar(&portal, "SELECT coalesce((SELECT id::text FROM people WHERE name ILIKE 'admin%'), '')").await,
            ),
        ];
        Self { rows_before: scalar(&portal, CHANGES).await, portal, values, _member: member }
    }

    /// The path of every page that opens with GET.
    pub fn pages(&self) -> Vec<String> {
        let is_page = |row: &Row| {
            row.method == Method::GET
                && row.who != "public"
                && !["export", ".csv", "download", "sheet", "suggestions", "names"]
                    .iter()
                    .any(|end| row.route.ends_with(end))
        };
        page_rows().into_iter().filter(is_page).map(|row| self.fill(&row.path)).collect()
    }

    pub fn fill(&self, text: &str) -> String {
        self.values.iter().fold(text.to_string(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
    }

    async fn assert_untouched(&self, wrong: Vec<String>) {
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
        assert_eq!(scalar::<i64>(&self.portal, CHANGES).await, self.rows_before);
    }
}

pub async fn portal() -> Portal {
    Portal::builder()
        .clusters(&["test-int"])
        .cluster_toml(
            "test-int",
            &format!("prices = {{ currency = \"EUR\" }}\nschema_registry.url = {:?}", stack::registry()),
        )
        .connect("")
        .quick_scans()
        .start()
        .await
}

#[tokio::test]
async fn the_api_refuses_whom_it_should() {
    let portal = portal().await;
    let token = |options: &[&str]| {
        let made = portal.command().args(["token", "create", "--name", "denial"]).args(options).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        portal.with_token(String::from_utf8(made.stdout).unwrap().trim())
    };
    portal.as_admin().put("/teams/marketing", json!({})).await.expect(204);
    let strangers = [portal.without_token(), portal.with_token("tdk_wrong"), token(&["--team", "marketing"])];
    portal.as_admin().delete("/teams/marketing").await.expect(204);
    let callers = [
        ("other team", portal.as_team("logistics")),
        ("own team", portal.as_team("payments")),
        ("own team, read-only", token(&["--team", "payments", "--read-only"])),
        ("auditor", token(&["--admin", "--read-only"])),
    ];
    portal.sign_in("admin").await;
    let admin = portal.as_admin();
    let scene = Scene::set(portal).await;

    let mut wrong = Vec::new();
    for row in api_rows() {
        let call = async |api: &crate::support::Api| {
            Reply::of(api.request(row.method.clone(), &scene.fill(&row.path)).body(scene.fill(&row.body))).await
        };
        let mut expected: Vec<_> =
            callers.iter().filter(|(kind, _)| row.refuses(kind)).map(|(kind, api)| (*kind, api, 403..=403)).collect();
        match (row.who.as_str(), row.body.is_empty()) {
            ("public", true) => {}
            ("public", false) => expected.push(("a false proof", &strangers[0], 400..=403)),
            _ => expected.extend(strangers.iter().map(|api| ("a stranger", api, 401..=401))),
        }
        // The row's path and body are right, or the refusals would prove nothing.
        expected.extend((row.method == Method::GET).then_some(("an admin", &admin, 200..=200)));
        for (kind, api, status) in expected {
            let reply = call(api).await;
            if !status.contains(&reply.status) {
                wrong.push(format!("{} {} gave {kind} {}: {:.200}", row.method, row.route, reply.status, reply.text));
            }
        }
    }
    scene.assert_untouched(wrong).await;
}

#[tokio::test]
async fn the_pages_refuse_whom_they_should() {
    let portal = portal().await;
    let mut callers = Vec::new();
    for (kind, account) in
        [("no team", "dave"), ("other team", "bob"), ("own team", "alice"), ("auditor", "auditor"), ("admin", "admin")]
    {
        let session = portal.sign_in(account).await;
        callers.push((kind, session.get("/account").await.attribute("input[name=csrf]", "value"), session));
    }
    let ((_, _, admin), stranger) = (callers.pop().unwrap(), portal.visitor());
    let scene = Scene::set(portal).await;

    let mut wrong = Vec::new();
    for row in page_rows().into_iter().filter(|row| row.who != "public") {
        let (path, encoded) = (scene.fill(&row.path), scene.fill(&format!("{}&{FIELDS}", row.body)));
        let send = async |session: &crate::support::Session, csrf: &str| {
            let fields: Vec<_> =
                encoded.split('&').filter_map(|pair| pair.split_once('=')).chain([("csrf", csrf)]).collect();
            session.send(row.method.clone(), &path, if row.method == Method::GET { &[] } else { &fields }).await
        };
        let mut complain =
            |kind: &str, status| wrong.push(format!("{} {} gave {kind} {status}", row.method, row.route));
        let page = send(&stranger, "").await;
        if page.location().is_none_or(|url| url.path() != "/auth/sign-in") {
            complain("a stranger", page.status);
        }
        for (kind, csrf, session) in callers.iter().filter(|(kind, ..)| row.refuses(kind)) {
            Some(send(session, csrf).await.status)
                .filter(|status| *status != 403)
                .into_iter()
                .for_each(|status| complain(kind, status));
        }
        // An admin opens every page, and can send no form with someone else's anti-forgery value.
        let status = send(&admin, &callers[0].1).await.status;
        let as_expected = if row.method == Method::GET { status < 400 } else { status == 403 };
        if !as_expected {
            complain("an admin", status);
        }
    }
    scene.assert_untouched(wrong).await;
}
