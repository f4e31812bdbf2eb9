//! Trusted pipelines, against a stand-in issuer that signs the claims which GitHub and GitLab publish.

use std::collections::HashMap;

use axum::extract::Query;
use axum::http::HeaderMap;
use axum::{Json, Router, routing};
use sqlx::Executor;
use tempfile::TempDir;

use crate::support::provider::{Provider, overlay};
use crate::support::*;

struct Ci {
    portal: Portal,
    provider: Provider,
    issuer: String,
}

impl Ci {
    async fn start() -> Self {
        Self::with(Portal::builder().clusters(&["test-int"]).start().await).await
    }

    async fn with(portal: Portal) -> Self {
        let provider = Provider::start().await;
        let issuer = provider.script().issuer.trim_end_matches('/').to_string();
        provider.script().issuer.clone_from(&issuer);
        provider.script().metadata = json!({"authorization_endpoint": null, "token_endpoint": null});
        Self { portal, provider, issuer }
    }

    fn terms(&self, changes: Value) -> Value {
        let usual = json!({
            "team": "payments", "platform": "github", "issuer": self.issuer,
            "project": "example/topics", "project_id": "74", "ref": "main",
        });
        overlay(usual, &changes)
    }

    async fn trust(&self, changes: Value) -> String {
        let trust = self.portal.as_admin().post("/trusts", self.terms(changes)).await.expect(201);
        format!("/trusts/{}", trust["id"].as_str().unwrap())
    }

    fn sign(&self, claims: Value, changes: Value) -> String {
        let now = time::OffsetDateTime::now_utc().unix_timestamp();
        let standard =
            json!({"iss": self.issuer, "aud": self.portal.origin, "iat": now, "nbf": now - 5, "exp": now + 300});
        self.provider.script().sign(&overlay(overlay(standard, &claims), &changes))
    }

    fn github(&self, changes: Value) -> String {
        let claims = json!({
            "sub": "repo:example/topics:ref:refs/heads/main", "repository": "example/topics", "repository_id": "74",
            "ref": "refs/heads/main", "ref_type": "branch", "event_name": "push", "actor": "alice-on-github",
            "sha": "714a629c0b401fdce83e847fc9589983fc6f46bc", "run_id": "12",
        });
        self.sign(claims, changes)
    }

    fn gitlab(&self, changes: Value) -> String {
        let claims = json!({
            "sub": "project_path:example/topics:ref_type:branch:ref:main", "project_path": "example/topics",
            "project_id": "74", "ref": "main", "ref_type": "branch", "ref_protected": "true", "runner_id": 1,
            "pipeline_source": "push", "pipeline_id": "574", "user_login": "alice-on-gitlab",
        });
        self.sign(claims, changes)
    }

    async fn exchange(&self, id_token: String) -> Reply {
        self.portal.without_token().post("/login/pipeline", json!({"id_token": id_token})).await
    }

    async fn job(&self, id_token: String) -> Api {
        self.portal.with_token(self.exchange(id_token).await.expect(200)["token"].as_str().unwrap())
    }

    async fn create(&self, job: &Api, name: &str) -> Reply {
        let topic = json!({"name": self.portal.name(name), "environments": ["dev"], "partitions": 1});
        job.on("test-int").post("/topics", topic).await
    }

    async fn assert_only_reads(&self, id_token: String, because: &str) {
        let answer = self.exchange(id_token).await.expect(200);
        assert!(answer["read_only_because"].as_str().is_some_and(|why| why.contains(because)), "{because}: {answer}");
        let job = self.portal.with_token(answer["token"].as_str().unwrap());
        job.on("test-int").get("/topics").await.expect(200);
        self.create(&job, "refused").await.expect(403);
    }
}

#[tokio::test]
async fn on_github_only_the_bound_ref_and_environment_write() {
    let ci = Ci::start().await;
    let trust = ci.trust(json!({})).await;
    let job = ci.job(ci.github(json!({}))).await;
    assert_eq!(ci.create(&job, "orders").await.expect(201)["topics"][0]["team"], "payments");
    job.put("/teams/sales", json!({})).await.expect(403);
    let audit = job.get("/audit?action=topic.create").await.expect(200);
    assert_eq!(audit["rows"][0]["actor"], "pipeline example/topics at refs/heads/main");
    let audit = job.get("/audit?action=pipeline.sign_in").await.expect(200);
    assert_eq!(audit["rows"][0]["after"]["started_by"], "alice-on-github");

    for (changes, because) in [
        (json!({"ref": "refs/heads/idea"}), "not at refs/heads/main"),
        (json!({"ref": "refs/tags/main", "ref_type": "tag"}), "not at refs/heads/main"),
        (json!({"ref": "refs/pull/7/merge", "event_name": "pull_request"}), "pull_request"),
        (json!({"event_name": "workflow_run"}), "workflow_run"),
        (json!({"event_name": "issue_comment"}), "issue_comment"),
    ] {
        ci.assert_only_reads(ci.github(changes), because).await;
    }
    ci.exchange(ci.github(json!({"event_name": "pull_request_target"}))).await.expect_problem(403, "a fork's code");
    ci.exchange(ci.github(json!({"repository_id": "75"}))).await.expect_problem(403, "with the id 75");

    ci.trust(json!({"ref": null, "environment": "kafka"})).await;
    ci.portal.as_admin().delete(&trust).await.expect(204);
    job.get("/teams").await.expect(401);
    ci.assert_only_reads(ci.github(json!({})), "the environment kafka").await;
    ci.assert_only_reads(ci.github(json!({"environment": "kafka", "event_name": "pull_request"})), "pull_request")
        .await;
    let renamed = ci.job(ci.github(json!({"environment": "kafka", "repository": "example/renamed"}))).await;
    ci.create(&renamed, "refunds").await.expect(201);
}

#[tokio::test]
async fn on_gitlab_only_a_protected_ref_writes_and_the_team_is_chosen() {
    let ci = Ci::start().await;
    ci.trust(json!({"platform": "gitlab"})).await;
    ci.create(&ci.job(ci.gitlab(json!({}))).await, "orders").await.expect(201);
    ci.assert_only_reads(ci.gitlab(json!({"ref_protected": "false"})), "not protected").await;
    ci.assert_only_reads(ci.gitlab(json!({"ref_type": "tag"})), "refs/tags/main").await;
    ci.assert_only_reads(ci.gitlab(json!({"pipeline_source": "merge_request_event"})), "merge_request_event").await;
    ci.exchange(ci.gitlab(json!({"project_id": "99", "project_path": "a/fork"}))).await.expect_problem(403, "a/fork");

    ci.portal.as_admin().put("/teams/sales", json!({})).await.expect(204);
    ci.trust(json!({"platform": "gitlab", "team": "sales", "ref": null})).await;
    ci.exchange(ci.gitlab(json!({}))).await.expect_problem(422, "TOPICDESK_TEAM");
    let anyone = ci.portal.without_token();
    let as_team =
        async |team| anyone.post("/login/pipeline", json!({"id_token": ci.gitlab(json!({})), "team": team})).await;
    assert_eq!(as_team("sales").await.expect(200)["read_only_because"], "its project is trusted only to read");
    as_team("logistics").await.expect_problem(403, "only for payments, sales");
    ci.portal.as_admin().delete("/teams/sales").await.expect(204);
    as_team("sales").await.expect_problem(403, "not admitted");
}

#[tokio::test]
async fn on_gitlab_only_listed_events_and_a_job_that_passed_the_gate_write() {
    let ci = Ci::start().await;
    ci.trust(json!({"platform": "GitLab", "team": "Payments", "environment": "kafka"})).await;
    let gated = json!({"environment": "kafka", "environment_action": "start", "job_project_id": "74"});
    let job = |changes: Value| ci.gitlab(overlay(gated.clone(), &changes));
    for source in ["push", "web", "api", "schedule"] {
        ci.create(&ci.job(job(json!({"pipeline_source": source}))).await, source).await.expect(201);
    }
    for source in ["parent_pipeline", "pipeline", "trigger", "chat", "webide", "one_still_to_come"] {
        ci.assert_only_reads(job(json!({"pipeline_source": source})), source).await;
    }
    for action in [json!("access"), json!("prepare"), json!("verify"), json!("stop"), json!(null)] {
        ci.assert_only_reads(job(json!({"environment_action": action})), "waits at the gate").await;
    }
    ci.assert_only_reads(job(json!({"job_project_id": "75"})), "another project").await;
    ci.assert_only_reads(job(json!({"ref": "ma\u{85}in"})), "not at refs/heads/main").await;
    ci.exchange(job(json!({"ref_type": "other"}))).await.expect_problem(401, "lacks the claims");
}

#[tokio::test]
async fn a_project_that_has_moved_to_another_owner_gets_nothing() {
    let ci = Ci::start().await;
    let (github, gitlab) = (
        |id: Value| ci.github(json!({"repository_owner_id": id})),
        |id: &str| ci.gitlab(json!({"project_id": "81", "namespace_id": id})),
    );
    ci.trust(json!({"platform": "gitlab", "project_id": "81", "owner_id": "5"})).await;
    ci.exchange(gitlab("6")).await.expect_problem(403, "the owner with the id 5");
    ci.create(&ci.job(gitlab("5")).await, "orders").await.expect(201);

    // The first job binds all the project's trusts, and a later trust takes after them.
    let first = ci.trust(json!({})).await;
    ci.trust(json!({"ref": "next"})).await;
    ci.job(github(json!("7"))).await;
    ci.trust(json!({"ref": "later"})).await;
    for id in [json!("8"), json!(null)] {
        ci.exchange(github(id)).await.expect_problem(403, "must trust it anew");
    }
    ci.portal.sign_in("admin").await.get("/pipelines").await.expect(200, "id 74 · owner 7");

    ci.portal.as_admin().delete(&first).await.expect(204);
    ci.trust(json!({"owner_id": "8"})).await;
    ci.create(&ci.job(github(json!("8"))).await, "refunds").await.expect(201);
}

#[tokio::test]
async fn a_token_needs_a_trusted_issuers_signature_this_audience_and_the_right_time() {
    let ci = Ci::start().await;
    ci.exchange(ci.github(json!({}))).await.expect_problem(401, "no admin has trusted");
    assert_eq!(ci.provider.script().key_fetches, 0);
    ci.trust(json!({})).await;
    let now = time::OffsetDateTime::now_utc().unix_timestamp();
    for (changes, why) in [
        (json!({"aud": "another portal"}), "audience must be"),
        (json!({"aud": [ci.portal.origin, "another portal"]}), "audience must be"),
        (json!({"exp": now - 120}), "expired"),
        (json!({"nbf": now + 3600}), "not valid yet"),
        (json!({"iss": format!("{}/other", ci.issuer)}), "no admin has trusted"),
        (json!({"repository_id": null}), "lacks the claims"),
    ] {
        ci.exchange(ci.github(changes)).await.expect_problem(401, why);
    }
    ci.exchange("not.a.token".into()).await.expect_problem(401, "not a signed JWT");
    ci.provider.script().signing_key = 1;
    for header in [json!({"kid": "0"}), json!({"alg": "none"}), json!({"alg": "HS256", "kid": "0"}), json!({})] {
        ci.provider.script().header = header;
        ci.exchange(ci.github(json!({}))).await.expect_problem(401, "didn't sign it");
    }

    ci.provider.script().published_key = 1;
    let id_token = ci.github(json!({}));
    eventually("the new key is fetched", async || ci.exchange(id_token.clone()).await.status == 200).await;
    assert!(!ci.portal.log().contains(&id_token));
}

#[tokio::test]
async fn a_request_outlives_its_jobs_token_but_not_the_trust() {
    let builder =
        Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", "approvals.create = ['logistics']");
    let ci = Ci::with(builder.start().await).await;
    let trust = ci.trust(json!({})).await;
    let job = ci.job(ci.github(json!({}))).await;
    let (kept, lost) = (ci.create(&job, "kept").await.expect(202), ci.create(&job, "lost").await.expect(202));
    let age = "UPDATE tokens SET expires_at = now() - interval '3 days' WHERE trust_id IS NOT NULL";
    ci.portal.database().await.execute(age).await.unwrap();
    job.get("/teams").await.expect(401);
    assert_eq!(ci.create(&ci.job(ci.github(json!({}))).await, "kept").await.expect(202)["id"], kept["id"]);

    let (alice, bob) = (ci.portal.sign_in("alice").await, ci.portal.sign_in("bob").await);
    let page = async |session: &Session, request: &Value| session.get(&format!("/requests/{}", request["id"])).await;
    assert!(
        !page(&alice, &kept).await.expect(200, "pipeline example/topics").texts("button").contains(&"Approve".into())
    );
    bob.submit(&page(&bob, &kept).await, "Approve", &[]).await.expect(200, "Approved, and done.");
    Cluster::named("test-int").await_topic(&ci.portal.name("kept-dev")).await;

    ci.portal.as_admin().delete(&trust).await.expect(204);
    assert!(bob.submit(&page(&bob, &lost).await, "Approve", &[]).await.text().contains("no longer may"));
    assert!(Cluster::named("test-int").topic(&ci.portal.name("lost-dev")).await.is_none());
}

#[tokio::test]
async fn only_admins_trust_and_bad_terms_name_their_field() {
    let ci = Ci::start().await;
    let (portal, root) = (&ci.portal, ci.portal.as_admin());
    portal.as_team("payments").post("/trusts", ci.terms(json!({}))).await.expect(403);
    for (field, value) in [
        ("issuer", "http://gitlab.invalid"),
        ("project_id", "example/topics"),
        ("ref", "release/*"),
        ("team", "nobody"),
    ] {
        let problem = root.post("/trusts", ci.terms(json!({field: value}))).await.expect(422);
        assert_eq!(problem["errors"][0]["field"], field);
    }

    let (admin, alice) = (portal.sign_in("admin").await, portal.sign_in("alice").await);
    let typed = [("team", "payments"), ("project", "<i>topics</i>"), ("issuer", &format!("{}/", ci.issuer))];
    let refused = admin.submit(&admin.get("/pipelines").await, "Trust the project", &typed).await.expect(422, "number");
    let listed = admin.submit(&refused, "Trust the project", &[("project_id", "74")]).await;
    let listed = listed.expect(200, "<i>topics</i> is trusted for payments");
    root.post("/trusts", ci.terms(json!({}))).await.expect(409);
    let job = ci.job(ci.github(json!({}))).await;
    assert!(alice.get("/pipelines").await.expect(200, "<i>topics</i>").texts("main button").is_empty());
    assert_eq!(portal.as_team("logistics").get("/trusts").await.expect(200), json!({"trusts": []}));
    let own = job.get("/trusts").await.expect(200);
    job.delete(&format!("/trusts/{}", own["trusts"][0]["id"].as_str().unwrap())).await.expect(403);

    admin.submit(&listed, "Remove <i>topics</i>", &[]).await.expect(200, "No trusted projects");
    job.get("/teams").await.expect(401);
    let audit = root.get("/audit?action=trust.remove&outcome=done").await.expect(200);
    assert_eq!(audit["rows"][0]["before"]["ref"], "refs/heads/main");
}

/// What GitHub's runner offers a job: an address that trades a bearer token for an ID token.
async fn github_runner(id_token: String, audience: String) -> String {
    let issue = async move |headers: HeaderMap, Query(query): Query<HashMap<String, String>>| {
        let fits = headers["authorization"] == "Bearer runner" && query["audience"] == audience;
        Json(json!({"value": (fits && query["api-version"] == "2.0").then_some(id_token)}))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/token?api-version=2.0", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/token", routing::get(issue))).into_future());
    url
}

#[tokio::test]
async fn the_command_line_plans_for_a_review_and_applies_from_the_bound_branch() {
    let (ci, dir, cluster) = (Ci::start().await, TempDir::new().unwrap(), Cluster::named("test-int"));
    ci.trust(json!({})).await;
    ci.trust(json!({"platform": "gitlab", "project_id": "81"})).await;
    let (name, topic) = (ci.portal.name("orders"), ci.portal.name("orders-dev"));
    let file = format!(
        "team: payments\nsource:\n  name: topics\nenvironments: [dev]\ntopics:\n  {name}:\n    partitions: 1\n"
    );
    std::fs::write(dir.path().join("kafka.yaml"), file).unwrap();
    let run = async |line: &str, variables: &[(&str, &str)]| {
        let mut command = tokio::process::Command::from(ci.portal.command());
        command.current_dir(&dir).env_clear().env("XDG_CONFIG_HOME", dir.path());
        command.env("TOPICDESK_URL", ci.portal.url("/")).env("TOPICDESK_TOKEN", "").envs(variables.iter().copied());
        let output = command.args(line.split(' ')).output().await.unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let plan = "plan -f kafka.yaml --cluster test-int --prune --format markdown -o plan.json";
    let apply = "apply -p plan.json";

    let (passed, said) = run(plan, &[("GITHUB_ACTIONS", "true")]).await;
    assert!(!passed && said.contains("id-token: write"), "{said}");
    let review = ci.gitlab(json!({"pipeline_source": "merge_request_event", "ref": "idea", "project_id": "81"}));
    let (passed, said) = run(plan, &[("TOPICDESK_ID_TOKEN", &review)]).await;
    assert!(passed && said.contains(&topic) && said.contains("may plan but not apply"), "{said}");
    let (passed, said) = run(apply, &[("TOPICDESK_ID_TOKEN", &review)]).await;
    assert!(!passed && cluster.topic(&topic).await.is_none(), "{said}");

    let runner = github_runner(ci.github(json!({})), ci.portal.origin.clone()).await;
    let main = [("ACTIONS_ID_TOKEN_REQUEST_URL", runner.as_str()), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner")];
    for line in [plan, apply, "report --cluster test-int --format csv"] {
        let (passed, said) = run(line, &main).await;
        assert!(passed, "{line}: {said}");
    }
    cluster.await_topic(&topic).await;
}
