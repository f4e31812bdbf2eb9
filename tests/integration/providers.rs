//! The shapes that hosted providers' tokens have, played by a stand-in.

use reqwest::Method;

use crate::support::provider::Provider;
use crate::support::{Page, Portal, Value, json};

const ADMITTED: &str = "Owner of payments";

async fn start(oidc: &str, rest: &str) -> (Provider, Portal) {
    let provider = Provider::start().await;
    let config = format!("[oidc]\nissuer = {:?}\nteam_pattern = '{{team}}'\n{oidc}\n{rest}", provider.script().issuer);
    let portal = Portal::builder().clusters(&["test-int"]).toml(&config).start().await;
    (provider, portal)
}

/// The account page of a new visitor, or the page that refuses them.
async fn arrive(provider: &Provider, portal: &Portal, claims: Value) -> Page {
    provider.script().claims = claims;
    portal.visitor().get("/account").await
}

fn in_seconds(seconds: i64) -> i64 {
    time::OffsetDateTime::now_utc().unix_timestamp() + seconds
}

#[tokio::test]
async fn auth0_has_a_url_for_a_claim_two_audiences_and_its_own_logout() {
    let oidc = r#"
        groups_claim = "https://example.com/teams"
        other_audiences = ["https://example.com/api"]
        authorize_params = { audience = "https://example.com/api" }
        logout_url = "https://tenant.example.com/v2/logout?client_id={client_id}&returnTo={return_to}"
    "#;
    let (provider, portal) = start(oidc, "").await;
    provider.script().claims = json!({
        "sub": "auth0|64f1", "https://example.com/teams": ["payments"], "updated_at": "2026-01-31T10:00:00.000Z",
        "email": "alice@example.com", "email_verified": "true",
        "aud": ["topicdesk", "https://example.com/api"], "azp": "topicdesk",
    });
    let alice = portal.visitor();
    let account = alice.get("/account").await.expect(200, ADMITTED).expect(200, "alice@example.com");
    assert_eq!(provider.script().last_request["audience"], "https://example.com/api");

    let csrf = account.attribute("[name=csrf]", "value");
    let out = alice.send(Method::POST, "/auth/sign-out", &[("csrf", &csrf)]).await.location().unwrap();
    let back = out.query_pairs().find(|(name, _)| name == "returnTo").unwrap().1.into_owned();
    assert_eq!((out.path(), back), ("/v2/logout", portal.url("/auth/signed-out")));
    assert!(account.headers["content-security-policy"].to_str().unwrap().contains("https://tenant.example.com"));
}

#[tokio::test]
async fn entra_sends_guids_or_says_that_there_are_too_many() {
    let team = "[[teams]]\nname = 'ledger'\ngroups = ['0b1c-members']\nowner_groups = ['7d2e-owners']";
    let (provider, portal) = start("subject_claim = 'oid'", team).await;
    let member = json!({"oid": "the-oid", "groups": ["0b1c-members"], "email": "unverified@example.com"});
    let page = arrive(&provider, &portal, member).await.expect(200, "Member of ledger").expect(200, "the-oid");
    assert!(!page.text().contains("unverified@example.com"));
    arrive(&provider, &portal, json!({"oid": "2", "groups": ["7d2e-owners"]})).await.expect(200, "Owner of ledger");
    let overage = json!({"oid": "3", "_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {}}});
    arrive(&provider, &portal, overage).await.expect(403, "too many groups");
}

#[tokio::test]
async fn okta_has_groups_only_in_userinfo() {
    let (provider, portal) = start("scopes = ['openid', 'profile', 'groups']", "").await;
    provider.script().userinfo = Some(json!({"sub": "person-1", "groups": ["payments"]}));
    arrive(&provider, &portal, json!({})).await.expect(200, ADMITTED);
    assert_eq!(provider.script().last_request["scope"], "openid profile groups");
    arrive(&provider, &portal, json!({"sub": "person-2"})).await.expect(401, "about someone else");
}

#[tokio::test]
async fn google_has_no_groups_so_an_admin_adds_members() {
    let (provider, portal) = start("required_claims.hd = ['example.com']\nadmin_subjects = ['boss']", "").await;
    arrive(&provider, &portal, json!({})).await.expect(401, "hd is not accepted");
    arrive(&provider, &portal, json!({"hd": "example.org"})).await.expect(401, "hd is not accepted");

    let (alice, admin) = (portal.visitor(), portal.visitor());
    provider.script().claims = json!({"hd": "example.com"});
    alice.get("/account").await.expect(403, "sent no groups claim");
    provider.script().claims = json!({"hd": "example.com", "sub": "boss", "name": "admin"});
    let team = admin.get("/teams/payments").await;
    let person = team.attributes("[name=person] option", "value").pop().unwrap();
    let team = admin.submit(&team, "Add to the team", &[("person", &person)]).await.expect(200, "alice is in the team");
    alice.get("/account").await.expect(200, ADMITTED);
    admin.submit(&team, "Remove alice", &[]).await.expect(200, "alice has left");
    alice.get("/account").await.expect(403, "platform team");
}

#[tokio::test]
async fn lone_nested_and_empty_groups_are_each_understood() {
    let (provider, portal) = start("groups_claim = 'realm_access.roles'", "").await;
    provider.script().metadata = json!({"token_endpoint_auth_methods_supported": ["client_secret_post"]});
    provider.script().header = json!({"alg": "PS256"});
    let roles = |roles: Value| json!({"realm_access": {"roles": roles}});
    arrive(&provider, &portal, roles(json!("payments"))).await.expect(200, ADMITTED);
    arrive(&provider, &portal, roles(json!([]))).await.expect(403, "you are in no group");
    arrive(&provider, &portal, roles(json!(["/offline"]))).await.expect(403, "None of your groups");
}

#[tokio::test]
async fn a_token_that_is_not_for_this_sign_in_is_refused() {
    let (provider, portal) = start("", "").await;
    for (claim, value, words) in [
        ("nonce", json!("another"), "not valid"),
        ("aud", json!("another-client"), "not valid"),
        ("aud", json!(["topicdesk", "unlisted"]), "not valid"),
        ("exp", json!(in_seconds(-300)), "not valid"),
        ("nbf", json!(in_seconds(3000)), "not valid yet"),
        ("azp", json!("another-client"), "another client"),
        ("iss", json!("https://other.example.com/"), "another issuer"),
    ] {
        arrive(&provider, &portal, json!({"groups": ["payments"], claim: value})).await.expect(401, words);
    }
    for header in [json!({"alg": "none"}), json!({"typ": "at+jwt"})] {
        provider.script().header = header;
        arrive(&provider, &portal, json!({"groups": ["payments"]})).await.expect(401, "not valid");
    }
    provider.script().header = json!({});
    let skewed = json!({"groups": ["payments"], "nbf": in_seconds(30), "exp": in_seconds(-1)});
    arrive(&provider, &portal, skewed).await.expect(200, ADMITTED);
}

#[tokio::test]
async fn a_rotated_key_is_fetched_and_an_unpublished_one_is_refused() {
    let (provider, portal) = start("", "").await;
    let claims = json!({"groups": ["payments"]});
    arrive(&provider, &portal, claims.clone()).await.expect(200, ADMITTED);
    provider.script().signing_key = 1;
    provider.script().published_key = 1;
    arrive(&provider, &portal, claims.clone()).await.expect(200, ADMITTED);
    assert_eq!(provider.script().key_fetches, 2);
    provider.script().signing_key = 0;
    arrive(&provider, &portal, claims).await.expect(401, "not valid");
}

#[tokio::test]
async fn the_portal_runs_while_discovery_fails_and_recovers_by_itself() {
    let (provider, portal) = start("", "").await;
    let claims = json!({"groups": ["payments"]});
    provider.script().metadata = json!({"issuer": "https://login.example.com/{tenantid}/v2.0"});
    arrive(&provider, &portal, claims.clone()).await.expect(503, "your own tenant's issuer");
    provider.script().metadata = json!({"issuer": "https://login.example.com"});
    arrive(&provider, &portal, claims.clone()).await.expect(503, "must be exactly");
    provider.script().metadata = json!({});
    arrive(&provider, &portal, claims).await.expect(200, ADMITTED);
}
