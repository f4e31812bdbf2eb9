//! A form or a keyed call that is sent twice acts once.

use reqwest::Method;

use super::on_test_int;
use crate::support::*;

#[tokio::test]
async fn a_reload_or_a_double_click_repeats_no_form() {
    let portal = on_test_int().await;
    let (payments, admin) = (portal.team("payments", "test-int"), portal.sign_in("admin").await);
    let user = payments.user("app").await;
    let page = admin.get(&format!("/users/test-int/{}", user.name)).await;
    let password = admin.submit(&page, "Reset the password", &[]).await.texts("#secret pre").remove(0);
    admin.submit(&page, "Reset the password", &[]).await.expect(409, "nothing was done again");
    // A step that only shows a plan can be reloaded.
    let csrf = page.attribute("[name=csrf]", "value");
    for _ in 0..2 {
        admin
            .post(&format!("{}/reset", page.url.path()), &[("csrf", &csrf), ("once", "shown")])
            .await
            .expect(200, "What will change");
    }
    eventually("the copied password works", async || {
        Cluster::named("test-int").client(&user.name, &password).signs_in().await
    })
    .await;

    let (tokens, targets) = (admin.get("/tokens").await, admin.get("/notifications").await);
    let make = async |name| admin.submit(&tokens, "Make the token", &[("name", name)]).await.status;
    let mut statuses = <[u16; 2]>::from(tokio::join!(make("twin"), make("twin")));
    statuses.sort();
    assert_eq!((statuses, make("another").await), ([200, 409], 200));
    assert_eq!(portal.count("SELECT count(*) FROM tokens WHERE name = 'twin'").await, 1);
    for status in [200, 409] {
        assert_eq!(
            admin.submit(&targets, "Add target", &[("address", "http://127.0.0.1:9/hook")]).await.status,
            status
        );
    }
    assert_eq!(portal.count("SELECT count(*) FROM notification_targets").await, 1);

    let teams = admin.get("/teams").await;
    let button = teams.texts("main form button.primary").remove(0);
    admin.submit(&teams, &button, &[("name", "search")]).await.expect(200, "search");
    portal.as_admin().delete("/teams/search").await.expect(204);
    admin.submit(&teams, &button, &[("name", "search")]).await.expect(200, "You had sent this already");
    assert_eq!(portal.count("SELECT count(*) FROM teams WHERE name = 'search' AND admitted").await, 0);
}

#[tokio::test]
async fn a_call_with_an_idempotency_key_gets_its_first_answer_on_any_replica_less_the_secret() {
    let mut portal = on_test_int().await;
    let (payments, origin) = (portal.team("payments", "test-int"), portal.add_replica().await);
    let replica = Api::new(&origin, payments.token.clone()).on("test-int");
    let send = async |api: &Api, key: &str, path: &str, body: &Value| {
        Reply::of(api.request(Method::POST, path).header("Idempotency-Key", key).json(body)).await
    };
    let order = json!({"name": portal.name("orders"), "environments": ["dev"]});
    let (one, two) =
        tokio::join!(send(&payments, "k1", "/topics", &order), send(&replica, "\"k1\"", "/topics", &order));
    assert_ne!(one.headers.contains_key("idempotent-replayed"), two.headers.contains_key("idempotent-replayed"));
    assert_eq!(one.expect(201), two.expect(201));
    send(&payments, "k1", "/users", &json!({"name": "x"})).await.expect_problem(422, "another request");
    send(&portal.team("logistics", "test-int"), "k1", "/topics", &order).await.expect_problem(409, "exists already");
    send(&payments, &"k".repeat(256), "/topics", &order).await.expect_problem(422, "Idempotency-Key");

    // A refusal uses up no key.
    let (name, nothing) = (portal.name("app"), json!({}));
    let reset = format!("/users/{name}/reset");
    send(&payments, "k2", &reset, &nothing).await.expect(404);
    payments.user("app").await;
    let user = payments.user_from(&send(&payments, "k2", &reset, &nothing).await.expect(200));
    assert_eq!(send(&replica, "k2", &reset, &nothing).await.expect(200)["password"], Value::Null);
    assert_eq!(
        portal
            .count(&format!("SELECT count(*) FROM write_keys WHERE strpos(answer::text, '{}') > 0", user.password))
            .await,
        0
    );

    // As if its replica had died between the commit and the answer.
    portal.sql("UPDATE write_keys SET answer = NULL, seen_at = now() - interval '1 minute'").await;
    send(&payments, "k2", &reset, &nothing).await.expect_problem(409, "whose answer was lost");
    eventually("the password still works", async || user.signs_in().await).await;
}
