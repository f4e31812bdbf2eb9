//! A team at work on one cluster, with the everyday steps that many tests begin with.

use std::ops::Deref;

use super::{Api, Client, Portal, Value, json};

/// Derefs to its [`Api`], whose paths are relative to the cluster.
#[derive(Clone)]
pub struct Team {
    api: Api,
    id: String,
    bootstrap: String,
    environment: String,
}

/// A Kafka user. Derefs to its real client.
pub struct User {
    pub name: String,
    pub principal: String,
    pub password: String,
    client: Client,
}

impl Deref for Team {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Deref for User {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Portal {
    pub fn team(&self, team: &str, cluster: &str) -> Team {
        self.at_work(&self.as_team(team), cluster)
    }

    pub fn admin(&self, cluster: &str) -> Team {
        self.at_work(&self.as_admin(), cluster)
    }

    fn at_work(&self, api: &Api, cluster: &str) -> Team {
        let config = self.cluster_config(cluster);
        Team {
            api: api.on(cluster),
            id: self.id.clone(),
            bootstrap: config["bootstrap_servers"].as_str().unwrap().into(),
            environment: config["environments"][0].as_str().unwrap().into(),
        }
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).into()
}

impl Team {
    /// Creates a topic in the cluster's first environment, and returns its full name.
    pub async fn topic(&self, name: &str) -> String {
        self.topic_with(name, json!({})).await
    }

    pub async fn topic_with(&self, name: &str, settings: Value) -> String {
        text(&self.ask_for_topic(name, settings).await.expect(201)["topics"][0]["name"])
    }

    /// As [`Self::topic_with`], for when the answer may be no.
    pub async fn ask_for_topic(&self, name: &str, settings: Value) -> super::Reply {
        let mut body =
            json!({"name": format!("{}-{name}", self.id), "environments": [self.environment], "partitions": 1});
        body.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        self.post("/topics", body).await
    }

    pub async fn user(&self, name: &str) -> User {
        self.user_from(&self.post("/users", json!({"name": format!("{}-{name}", self.id)})).await.expect(201))
    }

    /// The user in an answer that shows a password.
    pub fn user_from(&self, answer: &Value) -> User {
        let [name, principal, password] = ["name", "principal", "password"].map(|key| text(&answer[key]));
        let client = Client::scram(&self.bootstrap, principal.trim_start_matches("User:"), &password);
        User { name, principal, password, client }
    }

    /// Makes a user a `producer` or a `consumer` of a topic, and returns the grant's path.
    pub async fn grant(&self, topic: &str, user: &User, role: &str) -> String {
        self.grant_with(topic, json!({"principal": user.principal, "role": role})).await
    }

    pub async fn grant_with(&self, topic: &str, body: Value) -> String {
        let path = format!("/topics/{topic}/grants");
        format!("{path}/{}", text(&self.post(&path, body).await.expect(201)["id"]))
    }

    /// Asks for a grant of any kind.
    pub async fn ask_for_grant(&self, user: &User, grant: Value) -> super::Reply {
        self.post("/grants", json!({"principal": user.principal, "grant": grant})).await
    }

    /// Has the portal scan the cluster, and waits for that.
    pub async fn scan(&self) {
        self.post("/scan", json!({})).await.expect(204);
    }

    /// Waits for a scan of a topic's offsets. The portal's first one takes no commit for a recent read.
    pub async fn await_activity(&self, topic: &str) {
        self.get_until(&format!("/topics/{topic}"), |now| now["activity"].is_object()).await;
    }

    /// A new user that produces to a topic and consumes it.
    pub async fn user_of(&self, topic: &str, name: &str) -> User {
        let user = self.user(name).await;
        self.grant(topic, &user, "producer").await;
        self.grant(topic, &user, "consumer").await;
        user
    }
}
