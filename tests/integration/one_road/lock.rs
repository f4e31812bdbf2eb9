//! Planning takes no lock, and writes that wait for one hold up nothing else.

use std::time::Duration;

use futures_util::future::join_all;
use sqlx::PgConnection;
use tokio::task::JoinHandle;

use super::list;
use crate::support::{Portal, Reply, Team, Value, json};

/// More than the portal has database connections.
const DOZEN: usize = 12;

/// Two clusters, each with a topic of logistics.
struct Scene {
    portal: Portal,
    logistics: Team,
    topic: String,
    elsewhere: Team,
    other_topic: String,
}

impl Scene {
    async fn new() -> Self {
        let portal = Portal::builder().clusters(&["test-int", "test-ext"]).start().await;
        let (logistics, elsewhere) = (portal.team("logistics", "test-int"), portal.team("logistics", "test-ext"));
        let (topic, other_topic) = (logistics.topic("parcels").await, elsewhere.topic("parcels").await);
        Self { portal, logistics, topic, elsewhere, other_topic }
    }

    /// Holds the write lock of `test-int` until the connection is dropped.
    async fn hold_lock(&self) -> PgConnection {
        let mut db = self.portal.database().await;
        sqlx::query("SELECT pg_advisory_lock(1, hashtext('test-int'))").execute(&mut db).await.unwrap();
        db
    }

    /// Starts a dozen writes, which each make a topic.
    fn start_writes(&self, name: &'static str) -> JoinHandle<Vec<Reply>> {
        let team = self.logistics.clone();
        let create = async move |n: usize| team.ask_for_topic(&format!("{name}{n}"), json!({})).await;
        tokio::spawn(async move { join_all((0..DOZEN).map(|n| create(n))).await })
    }

    async fn assert_the_rest_works(&self) {
        let (ready, edit) = (self.portal.visitor(), json!({"description": crate::support::unique_id()}));
        let (here, there) = (format!("/topics/{}", self.topic), format!("/topics/{}", self.other_topic));
        let (ready, read, written) =
            tokio::join!(ready.get("/readyz"), self.logistics.get(&here), self.elsewhere.patch(&there, edit));
        ready.expect(200, "ready");
        read.expect(200);
        written.expect(200);
    }

    /// Checks the rest of the portal over and over, until a task has ended.
    async fn watch<T>(&self, task: JoinHandle<T>) -> T {
        while !task.is_finished() {
            self.assert_the_rest_works().await;
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        task.await.unwrap()
    }

    /// Asserts that just those writes took effect which said so.
    async fn assert_true_answers(&self, name: &str, replies: Vec<Reply>) {
        self.portal.settle().await;
        for (n, reply) in replies.into_iter().enumerate() {
            let found = self.logistics.get(&format!("/topics/{}", self.portal.name(&format!("{name}{n}-dev")))).await;
            assert!([(201, 200), (503, 404)].contains(&(reply.status, found.status)), "{reply:?}\n{found:?}");
        }
    }
}

/// A run in which each of `size` users produces to each of `size` topics.
fn grants(portal: &Portal, size: usize) -> Value {
    let names = |kind: &str| Vec::from_iter((0..size).map(|n| portal.name(&format!("{kind}{n}"))));
    let (topics, users) = (names("topic"), names("user"));
    let grant = |user, topic| json!({"user": user, "grant": {"kind": "topic", "topic": topic, "role": "producer"}});
    let grants = Vec::from_iter(users.iter().flat_map(|user| topics.iter().map(move |topic| grant(user, topic))));
    let plain = |names: &[String]| Value::from_iter(names.iter().map(|name| (name, json!({}))));
    json!({"declaration": {"topics": plain(&topics), "users": plain(&users), "grants": grants}})
}

#[tokio::test]
async fn planning_ten_thousand_grants_holds_up_no_write_and_no_read() {
    let scene = Scene::new().await;
    let planner = scene.portal.with_token(&scene.portal.new_token(&["--team", "payments", "--read-only"]));
    let run = grants(&scene.portal, 100);
    let plan = tokio::spawn(async move { planner.on("test-int").post("/plan", run).await });

    while !plan.is_finished() {
        let (team, path) = (scene.logistics.clone(), format!("/topics/{}", scene.topic));
        let edit = async move || team.patch(&path, json!({"description": crate::support::unique_id()})).await;
        for reply in scene.watch(tokio::spawn(async move { join_all((0..DOZEN).map(|_| edit())).await })).await {
            reply.expect(200);
        }
    }
    let report = plan.await.unwrap().expect(200);
    assert_eq!(list(&report["items"]).iter().filter(|item| item["status"] == "planned").count(), 10_200);
}

#[tokio::test]
async fn plans_and_previews_answer_while_the_clusters_lock_is_held() {
    let scene = Scene::new().await;
    let _lock = scene.hold_lock().await;
    let (team, path) = (&scene.logistics, format!("/topics/{}", scene.topic));
    team.post("/plan", grants(&scene.portal, 2)).await.expect(200);
    team.post(&format!("{path}/edit-preview"), json!({"partitions": 2})).await.expect(200);
    team.get(&format!("{path}/delete-preview")).await.expect(200);
}

#[tokio::test]
async fn writes_that_wait_for_a_held_lock_give_up_and_hold_up_nothing_else() {
    let scene = Scene::new().await;
    let lock = scene.hold_lock().await;
    let refused = scene.watch(scene.start_writes("refused")).await;
    assert!(refused.iter().all(|reply| reply.status == 503), "{refused:?}");

    let released = scene.start_writes("released");
    for _ in 0..3 {
        scene.assert_the_rest_works().await;
    }
    drop(lock);
    scene.assert_true_answers("released", scene.watch(released).await).await;
    scene.assert_true_answers("refused", refused).await;
    scene.logistics.topic("afterwards").await;
}

/// Waits until a transaction has written audit rows that it has not committed.
async fn await_rows_ahead(db: &mut PgConnection) {
    let sql = "SELECT count(*) FROM pg_locks WHERE relation = 'audit'::regclass AND mode = 'RowExclusiveLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    for _ in 0..6000 {
        if sqlx::query_scalar::<_, i64>(sql).fetch_one(&mut *db).await.unwrap() > 0 {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("nothing was written ahead of the lock");
}

#[tokio::test]
async fn a_large_plan_that_is_written_ahead_of_the_lock_holds_only_for_the_records_under_it() {
    let scene = Scene::new().await;
    let payments = scene.portal.team("payments", "test-int");
    let overtaken = [
        ("same", "SELECT", "done"),
        ("taken", "UPDATE topics SET team = 'logistics' WHERE name LIKE '%-taken-dev'", "requested"),
    ];
    for (name, change, status) in overtaken {
        let (topic, user) = (payments.topic(name).await, payments.user(name).await);
        // Users alone make a plan large, and ask nothing of Kafka.
        let mut users = Value::from_iter((0..1000).map(|n| (format!("{}-{n}", user.name), json!({}))));
        users[&user.name] = json!({});
        let grant = json!({"user": user.name, "grant": {"kind": "topic", "topic": topic, "role": "producer"}});
        let (mut db, team) = (scene.hold_lock().await, payments.clone());
        let body = json!({"declaration": {"users": users, "grants": [grant]}});
        let apply = tokio::spawn(async move { team.post("/apply", body).await.expect(200) });

        await_rows_ahead(&mut db).await;
        for sql in [change, "UPDATE clusters SET revision = revision + 1"] {
            sqlx::query(sql).execute(&mut db).await.unwrap();
        }
        drop(db);
        let report = apply.await.unwrap();
        let (grant, users) = list(&report["items"]).split_last().unwrap();
        assert!(users.len() == 1000 && users.iter().all(|item| item["status"] == "done"), "{}", users[0]);
        assert!(
            grant["status"] == status || (status, grant["status"].as_str()) == ("done", Some("pending")),
            "{grant}"
        );
        scene.portal.settle().await;
        assert_eq!(user.can_produce(&topic).await, status == "done");
        let sql = "SELECT count(*) FROM audit WHERE action = 'user.create' AND object LIKE $1 || '-%'";
        let rows =
            sqlx::query_scalar::<_, i64>(sql).bind(&user.name).fetch_one(&mut scene.portal.database().await).await;
        assert_eq!(rows.unwrap(), 1000);
    }
}

#[tokio::test]
async fn a_large_run_ends_though_small_ones_never_stop_coming() {
    let scene = Scene::new().await;
    let payments = scene.portal.team("payments", "test-int");
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let keep_writing = async |name: &str| {
        let path = format!("/users/{}/quota", scene.logistics.user(name).await.name);
        for share in (1..100).cycle() {
            scene.logistics.put(&path, json!({"request_percentage": share})).await;
        }
    };
    let apply = async {
        let consumer =
            |n| json!({"kind": "topic", "topic": topic, "role": "consumer", "group": format!("{}-{n}", user.name)});
        let grants = Value::from_iter((0..300).map(|n| json!({"user": user.name, "grant": consumer(n)})));
        payments.post("/apply", json!({"declaration": {"grants": grants}})).await.expect(200);
        let active = "SELECT count(*) FROM grants WHERE status = 'active'";
        crate::support::eventually("every grant is made", async || scene.portal.count(active).await == 300).await;
    };
    tokio::select! {
        () = apply => {}
        _ = futures_util::future::join_all(["a", "b", "c"].map(keep_writing)) => unreachable!(),
    }
}
