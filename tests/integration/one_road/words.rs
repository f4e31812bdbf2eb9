//! The plans, errors and audit rows of everyday changes, word for word.

use reqwest::Method;

use super::{list, payments_on};
use crate::support::{Reply, Team, Value, json, text};

struct Transcript(Vec<String>);

impl Transcript {
    /// Notes a call's status, with its plan or its error.
    async fn call(&mut self, team: &Team, route: &str, body: Value) -> Value {
        let (method, path) = route.split_once(' ').unwrap();
        let request = team.request(method.parse::<Method>().unwrap(), path);
        let Reply { status, json, .. } = Reply::of(if body.is_null() { request } else { request.json(&body) }).await;
        self.0.push(format!("{route}: {status} {}", json["detail"].as_str().unwrap_or_default()).trim().into());
        for (part, label) in [("plan", "sign"), ("gains", "kind"), ("losses", "kind")] {
            let lines = json[part].as_array().into_iter().flatten();
            self.0.extend(lines.map(|line| format!("    {part}, {}: {}", text(&line[label]), text(&line["text"]))));
        }
        json
    }
}

#[tokio::test]
async fn plans_errors_and_audit_rows() {
    let (portal, payments, _) = payments_on("prod-ext", "policy.partitions.max = 4").await;
    let (admin, logistics, none) = (portal.admin("prod-ext"), portal.team("logistics", "prod-ext"), || Value::Null);
    let (name, user, mut t) = (portal.name("orders"), portal.name("billing"), Transcript(Vec::new()));
    let (topic, account) = (format!("/topics/{name}-prod"), format!("/users/{user}"));

    for (team, partitions) in [(&payments, 0), (&payments, 9), (&payments, 2), (&logistics, 2)] {
        t.call(team, "POST /topics", json!({"name": name, "partitions": partitions})).await;
    }
    let edit = json!({"partitions": 3, "configs": {"retention.ms": "1 day"}, "description": "Orders"});
    for route in [format!("POST {topic}/edit-preview"), format!("PATCH {topic}")] {
        t.call(&logistics, &route, edit.clone()).await;
        t.call(&payments, &route, json!({"partitions": 1})).await;
        t.call(&payments, &route, json!({"configs": {"retention.mss": "1"}})).await;
        t.call(&payments, &route, edit.clone()).await;
    }

    for team in [&payments, &logistics] {
        t.call(team, "POST /users", json!({"name": user})).await;
    }
    let grant = |principal: &str| json!({"principal": principal, "grant": {"kind": "topic", "topic": format!("{name}-prod"), "role": "consumer"}});
    t.call(&payments, "POST /grant-preview", grant("nobody")).await;
    t.call(&payments, "POST /grant-preview", grant(&user)).await;
    t.call(&logistics, "POST /grants", grant(&user)).await;
    let id = text(&t.call(&payments, "POST /grants", grant(&user)).await["id"]);
    t.call(&payments, "POST /grants", grant(&user)).await;
    t.call(&payments, &format!("PUT {account}/quota"), json!({"producer_byte_rate": 1024})).await;
    t.call(&payments, &format!("DELETE {account}/credentials/{user}"), none()).await;
    t.call(&payments, &format!("POST {account}/credentials"), none()).await;
    t.call(&payments, &format!("DELETE {account}/credentials/{user}"), none()).await;
    t.call(&payments, &format!("GET {topic}/grants/{id}/revoke-preview"), none()).await;

    t.call(&payments, &format!("DELETE {topic}"), none()).await;
    t.call(&payments, &format!("POST {topic}/transfer"), json!({"team": "logistics", "reason": "Theirs."})).await;
    t.call(&payments, "POST /../../requests/1/withdraw", none()).await;
    t.call(&admin, &format!("GET {topic}/delete-preview"), none()).await;
    t.call(&admin, &format!("DELETE {topic}"), none()).await;
    t.call(&payments, &format!("PATCH {topic}"), edit).await;
    t.call(&payments, &format!("POST {topic}/restore"), none()).await;
    t.call(&payments, &format!("DELETE {topic}/grants/{id}"), none()).await;
    t.call(&payments, &format!("DELETE {account}"), none()).await;
    t.call(&admin, &format!("DELETE {topic}?immediately=true"), none()).await;
    t.call(&admin, &format!("DELETE {topic}"), none()).await;

    let audit = portal.as_admin().get("/audit?cluster=prod-ext&limit=200").await.expect(200);
    for row in list(&audit["rows"]).iter().rev() {
        let words = ["action", "outcome", "team", "object", "detail"].map(|key| row[key].as_str().unwrap_or("-"));
        t.0.push(format!("{} | {} → {}", words.join(" | "), row["before"], row["after"]));
    }
    insta::assert_snapshot!(t.0.join("\n").replace(&portal.id, "ID").replace(&id, "GRANT"));
}
