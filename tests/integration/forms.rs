//! The topic and user forms, sent as a browser without JavaScript sends them.

use crate::support::{Cluster, Page, Portal, Session, eventually, json};

const RETENTION: &str = "configs.retention.ms";

async fn create(session: &Session, name: &str, fields: &[(&str, &str)]) -> Page {
    let fields = [&[("name", name), ("environments", "dev")], fields].concat();
    session.submit(&session.get("/topics/test-int/new").await, "Create the topic", &fields).await
}

async fn preview(session: &Session, topic: &str, changes: &[(&str, &str)]) -> Page {
    let form = session.get(&format!("/topics/test-int/{topic}/edit")).await;
    session.submit(&form, "Preview the change", changes).await
}

async fn edit(session: &Session, topic: &str, changes: &[(&str, &str)]) -> Page {
    session.submit(&preview(session, topic, changes).await, "Apply the change", &[]).await.expect(200, "is changed")
}

#[tokio::test]
async fn extreme_retentions_survive_the_forms_exactly() {
    let portal = Portal::start().await;
    let (alice, kafka) = (portal.sign_in("alice").await, Cluster::named("test-int"));
    for (n, retention) in ["-1", "315576000000", "9223372036854775807"].into_iter().enumerate() {
        let topic = portal.name(&format!("{n}-dev"));
        create(&alice, &topic, &[(RETENTION, retention)]).await.expect(200, "is created");
        let expected = [("retention.ms".to_string(), retention.to_string())].into();
        assert_eq!(kafka.await_topic(&topic).await.configs, expected, "an empty size limit is no override");

        edit(&alice, &topic, &[("partitions", "7")]).await;
        assert_eq!(kafka.topic_until(&topic, |spec| spec.partitions == 7).await.configs, expected);
    }
}

#[tokio::test]
async fn an_invalid_form_comes_back_filled_in_with_the_message_at_its_field() {
    let portal = Portal::start().await;
    let (alice, name) = (portal.sign_in("alice").await, portal.name("orders"));
    for (field, value, words) in [
        (RETENTION, "9223372036854775808", "too large"),
        (RETENTION, "7", "Add the unit"),
        ("configs.retention.bytes", "0", "Add the unit"),
        ("partitions", "three", "whole number"),
        ("replication_factor", "2", "broker"),
    ] {
        let page = create(&alice, &name, &[(field, value), ("description", "Kept")]).await.expect(422, words);
        assert_eq!(page.attributes("[aria-invalid]", "name"), [field]);
        assert_eq!(page.attribute("[aria-invalid]", "value"), value);
        assert_eq!(page.texts("[name=description]"), ["Kept"]);
    }
    assert!(Cluster::named("test-int").topics_with(&portal.id).await.is_empty());

    create(&alice, &name, &[]).await.expect(200, "is created");
    let taken = create(&portal.sign_in("bob").await, &name, &[]).await;
    assert_eq!((taken.status, taken.attribute("[aria-invalid]", "name").as_str()), (409, "name"));
}

#[tokio::test]
async fn an_edit_changes_only_its_own_field_and_only_after_the_preview() {
    let portal = Portal::start().await;
    let (alice, kafka, topic) = (portal.sign_in("alice").await, Cluster::named("test-int"), portal.name("orders-dev"));
    create(&alice, &topic, &[(RETENTION, "7 days"), ("configs.retention.bytes", "1 GiB")]).await;
    kafka.set_config(&topic, "segment.ms", "7200000").await;
    kafka.set_config(&topic, "retention.bytes", "2147483648").await;

    let shown = preview(&alice, &topic, &[(RETENTION, "1 day")]).await;
    assert_eq!(shown.texts(".plan li"), ["change: retention.ms: 7 days → 1 day"]);
    assert_eq!(kafka.await_topic(&topic).await.configs["retention.ms"], "604800000");
    let back = alice.submit(&shown, "Back to the form", &[]).await;
    assert_eq!(back.attribute("[name='configs.retention.ms']", "value"), "1 day");

    alice.submit(&shown, "Apply the change", &[]).await.expect(200, "is changed");
    let configs = kafka.topic_until(&topic, |spec| spec.configs["retention.ms"] == "86400000").await.configs;
    assert_eq!((&*configs["segment.ms"], &*configs["retention.bytes"], configs.len()), ("7200000", "2147483648", 3));

    edit(&alice, &topic, &[(RETENTION, "")]).await;
    kafka.topic_until(&topic, |spec| !spec.configs.contains_key("retention.ms")).await;
}

#[tokio::test]
async fn a_stale_edit_is_refused_and_nothing_typed_is_lost() {
    let portal = Portal::start().await;
    let (alice, carol) = (portal.sign_in("alice").await, portal.sign_in("carol").await);
    let (kafka, topic) = (Cluster::named("test-int"), portal.name("orders-dev"));
    create(&alice, &topic, &[]).await;
    let alices = preview(&alice, &topic, &[(RETENTION, "2 days")]).await;
    edit(&carol, &topic, &[(RETENTION, "30 days"), ("partitions", "9")]).await;

    let refused = alice.submit(&alices, "Apply the change", &[]).await.expect(409, "changed");
    assert_eq!(refused.attribute("[name='configs.retention.ms']", "value"), "2 days");
    assert_eq!(refused.attribute("[name=partitions]", "value"), "9");
    kafka.topic_until(&topic, |spec| spec.configs.get("retention.ms").is_some_and(|ms| ms == "2592000000")).await;
    alice.submit(&refused, "Preview the change", &[]).await.expect(200, "30 days → 2 days");
}

#[tokio::test]
async fn promoting_carries_settings_to_the_next_environment_and_cluster() {
    let portal = Portal::start().await;
    let alice = portal.sign_in("alice").await;
    let fields = [(RETENTION, "3 days"), ("partitions", "4"), ("configs.cleanup.policy", "compact,delete")];
    let mut page = create(&alice, &portal.name("orders"), &fields).await;
    let source = Cluster::named("test-int").await_topic(&portal.name("orders-dev")).await;
    for (cluster, name, replicas) in [("test-int", "orders-staging", 1), ("prod-int", "orders-prod", 3)] {
        let form = alice.get(&page.link("Promote")).await;
        let button = format!("Promote to {}", name.trim_start_matches("orders-"));
        page = alice.submit(&form, &button, &[]).await.expect(200, "is promoted");
        let made = Cluster::named(cluster).await_topic(&portal.name(name)).await;
        let mut configs = source.configs.clone();
        configs.extend((replicas == 3).then(|| ("min.insync.replicas".into(), "2".into())));
        assert_eq!((made.partitions, made.configs, made.replication_factor), (4, configs, replicas));
    }
}

#[tokio::test]
async fn a_preset_fills_the_form_and_keeps_what_was_typed() {
    let preset = "presets.archive = { partitions = 2, configs = { 'retention.ms' = '90 days' } }";
    let rules = format!("{preset}\nlimits.topics = 5\npolicy.partitions.max = 12");
    let portal = Portal::builder().cluster_toml("test-int", &rules).start().await;
    let alice = portal.sign_in("alice").await;
    let form = alice.get("/topics/test-int/new").await.expect(200, "5 of 5 topics").expect(200, "at most 12");
    let filled = alice.submit(&form, "archive", &[("name", "typed")]).await;
    let value = |name: &str| filled.attribute(&format!("[name='{name}']"), "value");
    assert_eq!([value("name"), value("partitions"), value(RETENTION)], ["typed", "2", "90 days"]);
}

#[tokio::test]
async fn a_delete_needs_the_name_typed() {
    let portal = Portal::start().await;
    let (alice, kafka, topic) = (portal.sign_in("alice").await, Cluster::named("test-int"), portal.name("orders-dev"));
    let link = create(&alice, &topic, &[]).await.link("Delete");
    let (form, other_tab) = (alice.get(&link).await, alice.get(&link).await);
    alice.submit(&form, "Delete the topic", &[("confirm", "orders")]).await.expect(422, "Type the name");
    kafka.await_topic(&topic).await;
    alice.submit(&form, "Delete the topic", &[("confirm", &topic)]).await.expect(200, "is deleted");
    kafka.await_no_topic(&topic).await;

    create(&alice, &topic, &[]).await.expect(200, "is created");
    alice.submit(&form, "Delete the topic", &[("confirm", &topic)]).await.expect(200, "nothing was done again");
    alice
        .submit(&other_tab, "Delete the topic", &[("confirm", &topic)])
        .await
        .expect(409, "has changed since you saw it");
    kafka.await_topic(&topic).await;
}

#[tokio::test]
async fn what_people_type_stays_text() {
    let portal = Portal::start().await;
    let (admin, topic) = (portal.sign_in("admin").await, portal.name("orders-dev"));
    let markup = "\"><b id=typed>'&amp;</textarea>";
    let principal = format!("CN={} /?#%, O={markup}", portal.id);
    let user_form = admin.get("/users/new?cluster=test-int").await;
    let fields = [("name", principal.as_str()), ("team", "payments"), ("managed_elsewhere", "yes")];
    let user_page = admin.submit(&user_form, "Create the user", &fields).await;
    assert_eq!(user_page.texts("h1"), [principal.as_str()]);

    // In Markdown an entity stands for its character.
    let topic_page = create(&admin, &topic, &[("description", markup), ("team", "payments")])
        .await
        .expect(200, &markup.replace("&amp;", "&"));
    let consumers = admin.get(&topic_page.link("Edit consumers")).await;
    let group = format!("{}{markup}", portal.id);
    let pages = [
        admin.submit(&consumers, "Allow", &[("principal", &principal), ("group", &group)]).await.expect(200, &group),
        admin.get(topic_page.url.as_str()).await.expect(200, &principal),
        admin.get(&topic_page.link("Edit")).await,
        admin.submit(&topic_page, "Search", &[("q", markup)]).await,
        admin.get("/audit").await.expect(200, markup),
        create(&admin, markup, &[("team", "payments")]).await.expect(422, "not allowed"),
        user_page,
    ];
    for page in pages {
        assert!(page.texts("#typed").is_empty(), "{} has markup that was typed", page.url);
    }
}

#[tokio::test]
async fn a_password_is_reset_rotated_and_deleted_from_the_users_page() {
    let portal = Portal::start().await;
    let (alice, kafka) = (portal.sign_in("alice").await, Cluster::named("test-int"));
    let (topic, user, api) = (portal.name("orders-dev"), portal.name("app"), portal.as_team("payments").on("test-int"));
    create(&alice, &topic, &[]).await;
    let old = api.post("/users", json!({"name": user})).await.expect(201);
    api.post(&format!("/topics/{topic}/grants"), json!({"principal": user, "role": "producer"})).await.expect(201);
    let path = format!("/users/test-int/{user}");
    let client = |page: Page| kafka.client(&page.texts("#user-name pre").concat(), &page.texts("#secret pre").concat());

    let reset = client(alice.submit(&alice.get(&path).await, "Reset the password", &[]).await);
    reset.produce(&topic, &["reset"]).await;
    kafka.client(&user, old["password"].as_str().unwrap()).assert_cannot_sign_in(&topic).await;

    let rotated = client(alice.submit(&alice.get(&path).await, "Start a rotation", &[]).await);
    rotated.produce(&topic, &["new"]).await;
    reset.produce(&topic, &["still"]).await;
    let asked = alice.submit(&alice.get(&path).await, "Retire the old credential", &[]).await;
    alice.submit(&asked, "Confirm", &[]).await.expect(200, "retired");
    reset.assert_cannot_sign_in(&topic).await;

    let form = alice.get(&alice.get(&path).await.link("Delete")).await;
    alice.submit(&form, "Delete the user", &[("confirm", &user)]).await.expect(200, "is deleted");
    rotated.assert_cannot_sign_in(&topic).await;
    eventually("the user's page is gone", async || alice.get(&path).await.status == 404).await;
}
