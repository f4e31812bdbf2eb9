//! axe-core on every page, a crawl of every link, and the main jobs by keyboard.

use std::collections::BTreeSet;

use fantoccini::key::Key;

use crate::denial::{self, Scene};
use crate::support::browser::Browser;
use crate::support::{Portal, stack, text};

/// Runs axe in light and in dark, with everything unfolded, and lists what it finds.
const AUDIT: &str = "const done = arguments[0];
    document.querySelectorAll('details:not(.dropdown)').forEach((one) => (one.open = true));
    (async () => {
        const found = [];
        for (const scheme of ['light', 'dark']) {
            document.documentElement.style.colorScheme = scheme;
            const { violations } = await axe.run({ resultTypes: ['violations'], rules: { 'target-size': { enabled: true } } });
            found.push(...violations.map((one) => `${scheme}: ${one.id} at ${one.nodes[0].html.slice(0, 160)}`));
        }
        done(found);
    })();";

async fn audit(browser: &Browser, found: &mut Vec<String>) {
    let source = std::fs::read_to_string(stack::file("axe/axe.min.js")).unwrap();
    browser.client.execute(&source, vec![]).await.unwrap();
    let (violations, url) =
        (browser.client.execute_async(AUDIT, vec![]).await.unwrap(), browser.client.current_url().await.unwrap());
    found.extend(violations.as_array().unwrap().iter().map(|one| format!("{} in {}", url.path(), text(one))));
}

#[tokio::test]
async fn axe_finds_no_violation_on_any_page() {
    let portal = denial::portal().await;
    let (browser, mut found) = (Browser::open(&portal).await, Vec::new());

    browser.sign_in("admin").await;
    let scene = Scene::set(portal).await;
    for path in scene.pages().into_iter().chain(["/nowhere".into()]) {
        browser.go(&path).await;
        audit(&browser, &mut found).await;
    }
    // The pages that a form leads to.
    browser.go("/services/new").await;
    browser.press("See the plan").await;
    audit(&browser, &mut found).await;
    browser.fill("Name", &scene.fill("{fresh}")).await;
    browser.select("Team", "payments").await;
    for button in ["See the plan", "Launch"] {
        browser.press(button).await;
        audit(&browser, &mut found).await;
    }
    for (path, button) in [
        ("/topics/{cluster}/{topic}/edit", "Preview the change"),
        ("/onboard/{cluster}", "See the sheet's plan"),
        ("/users/{cluster}/{service}-dev", "Start a rotation"),
    ] {
        browser.go(&scene.fill(path)).await;
        browser
            .client
            .execute("document.querySelectorAll('details:not(.dropdown)').forEach((one) => (one.open = true))", vec![])
            .await
            .unwrap();
        browser.press(button).await;
        audit(&browser, &mut found).await;
    }
    browser.go("/account").await;
    browser.press("Sign out").await;
    audit(&browser, &mut found).await;
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[tokio::test]
async fn no_link_leads_to_a_refusal() {
    let scene = Scene::set(denial::portal().await).await;
    let mut refused = Vec::new();
    for account in ["alice", "bob", "auditor"] {
        let (session, mut seen) = (scene.portal.sign_in(account).await, BTreeSet::new());
        let starts = [
            "/",
            "/clusters/main/{cluster}/{topic}",
            "/clusters/main/{cluster}/{stray}",
            "/services/{service}",
            "/groups/{cluster}/{user}",
            "/teams/payments",
        ];
        let mut left = Vec::from_iter(starts.map(|path| (scene.fill(path), String::new())));
        while let Some((path, from)) = left.pop() {
            let page = session.get(&path).await;
            refused.extend(
                (page.status == 403 || page.status >= 500)
                    .then(|| format!("{account} gets {} at {path}, from {from}", page.status)),
            );
            for link in page.attributes("a[href^='/']", "href") {
                let bare = link.split(['?', '#']).next().unwrap().to_string();
                // The cluster is shared, and other tests' names come and go.
                let is_ours = bare.contains(&scene.portal.id)
                    || bare.matches('/').count() <= 2
                    || bare.starts_with("/grants")
                    || bare.starts_with("/teams")
                    || bare.ends_with("/new");
                left.extend((is_ours && seen.insert(bare)).then(|| (link, path.clone())));
            }
        }
        assert!(seen.len() > 30, "{seen:?}");
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
}

#[tokio::test]
async fn the_main_jobs_work_by_keyboard_alone() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (browser, [service, orders]) = (Browser::open(&portal).await, ["shop", "orders"].map(|name| portal.name(name)));
    let reader = portal.team("logistics", "test-int").user("reader").await;
    let step = async |target: &str, typed: &str, then: &str| {
        browser.tab_to(target).await;
        browser.keys(&typed.replace('\n', &Key::Enter)).await;
        browser.sees(then).await;
    };
    browser.sign_in("alice").await;
    step("Launch a service", "\n", "Say once").await;
    step("Name", &service, "").await;
    step("Topic 1", &format!("{orders}\n"), "Check the launch").await;
    step("Launch", "\n", "Save these now").await;

    browser.sign_in("bob").await;
    step("Search", &format!("{orders}\n"), "in names, descriptions").await;
    step(&orders, "\n", "Permissions").await;
    step("Ask for access", "\n", "decides who may use").await;
    step("Kafka user in staging", &reader.name, "").await;
    step("Reason", "To read it.", "").await;
    step("Ask for access", "\n", "Your request is filed").await;

    browser.sign_in("alice").await;
    step("Decide", "\n", "What approving does").await;
    step("Approve", "\n", "Approved, and done").await;
    let topic = format!("{orders}-staging");
    reader.consume(&topic, &reader.name).await;
    step("Open the topic", "\n", "Permissions").await;
    step("Edit consumers", "\n", "Allowed").await;
    step("Revoke", "\n", "What will change").await;
    step("Revoke access", "\n", "Revoked from").await;
    reader.assert_cannot_consume(&topic, &reader.name).await;
}
