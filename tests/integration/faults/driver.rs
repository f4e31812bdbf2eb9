//! One client, which makes random changes for its team through whichever replica it hits.

use std::sync::Arc;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use reqwest::Method;
use tokio::sync::{Semaphore, watch};

use super::DRIVERS;
use super::calls::{Call, Change, Grant};
use super::rig::{CLUSTER, FOREIGN_TOPICS, Rig, TEAMS, users_of};
use crate::support::{Api, Value, json, text};

/// Hands out turns, so that the operations are spread over the faults.
pub struct Pace {
    turns: Semaphore,
    allowed: watch::Sender<usize>,
    done: watch::Sender<usize>,
}

impl Default for Pace {
    fn default() -> Self {
        Self { turns: Semaphore::new(0), allowed: watch::Sender::new(0), done: watch::Sender::new(0) }
    }
}

impl Pace {
    pub fn allow_up_to(&self, total: usize) {
        self.turns.add_permits(total - self.allowed.send_replace(total));
    }

    pub async fn reach(&self, total: usize) {
        let mut done = self.done.subscribe();
        while *done.borrow_and_update() < total {
            tokio::time::timeout(crate::support::PATIENCE, done.changed()).await.expect("calls are answered").unwrap();
        }
    }

    pub fn stop(&self) {
        self.turns.close();
    }
}

/// A name that only one driver changes, so that its calls have an order.
pub fn own_topic(driver: usize, serial: usize) -> String {
    format!("d{driver}-{serial}-dev")
}

pub struct Driver {
    number: usize,
    team: &'static str,
    dice: StdRng,
    replicas: Vec<Api>,
    /// The serial numbers of the names in use. Each is soon left for good, so that the end shows every part of the run.
    names: [usize; 3],
    calls: Vec<Call>,
}

impl Driver {
    pub fn new(number: usize, seed: u64, rig: &Rig) -> Self {
        let team = TEAMS[number % TEAMS.len()];
        let token = rig.portal.as_team(team).token;
        let replicas = rig.origins.iter().map(|origin| Api::new(origin, token.clone()).on(CLUSTER)).collect();
        Self { number, team, dice: StdRng::seed_from_u64(seed), replicas, names: [0, 1, 2], calls: Vec::new() }
    }

    pub async fn run(mut self, pace: Arc<Pace>) -> Vec<Call> {
        while let Ok(turn) = pace.turns.acquire().await {
            turn.forget();
            let (topic, change) = self.choose().await;
            let invalid = matches!(change, Change::Create { .. } | Change::Edit { .. }) && self.dice.gen_bool(0.08);
            let mut call = Call { team: self.team, topic, change, invalid, status: None, request_id: None };
            let (method, path, body) = request(&call);
            if let Some(answer) = self.send(method, &path, &body).await {
                call.status = Some(answer.status().as_u16());
                call.request_id = Some(answer.headers()["x-request-id"].to_str().unwrap().into());
            }
            self.calls.push(call);
            pace.done.send_modify(|done| *done += 1);
        }
        self.calls
    }

    /// Like a load balancer, it tries again only where no connection was made.
    async fn send(&mut self, method: Method, path: &str, body: &Value) -> Option<reqwest::Response> {
        loop {
            let replica = self.replicas.choose(&mut rand::thread_rng()).unwrap();
            match replica.request(method.clone(), path).json(body).send().await {
                Err(error) if error.is_connect() => tokio::time::sleep(Duration::from_millis(20)).await,
                answer => return answer.ok(),
            }
        }
    }

    async fn choose(&mut self) -> (String, Change) {
        let retention = (86_400_000 + self.calls.len() * DRIVERS + self.number) as u64;
        let create = Change::Create { partitions: self.dice.gen_range(1..=2), retention };
        let (slot, newest) = (self.dice.gen_range(0..self.names.len()), *self.names.iter().max().unwrap());
        let topic = match self.dice.gen_range(0..100) {
            // Every team wants this one at about the same time.
            0..4 => return (format!("contested-{}-dev", self.calls.len() / 25), create),
            4..7 => return (FOREIGN_TOPICS.choose(&mut self.dice).unwrap().to_string(), self.trespass(create)),
            7..10 => {
                let change = self.trespass(Change::Delete);
                return (own_topic((self.number + 1) % DRIVERS, newest), change);
            }
            10..20 => {
                self.names[slot] = newest + 1;
                return (own_topic(self.number, newest + 1), create);
            }
            _ => own_topic(self.number, self.names[slot]),
        };
        let seen: Value = match self.send(Method::GET, &format!("/topics/{topic}"), &Value::Null).await {
            Some(answer) => answer.json().await.unwrap_or_default(),
            None => Value::Null,
        };
        let Some(partitions) = seen["partitions"].as_u64() else { return (topic, create) };
        let held = seen["grants"].as_array().unwrap().choose(&mut self.dice);
        let change = match (self.dice.gen_range(0..100), held) {
            (0..3, _) => create,
            (3..18, _) => Change::Delete,
            (18..42, _) => Change::Edit {
                partitions: self.dice.gen_bool(0.3).then(|| (partitions + self.dice.gen_range(0..3)).clamp(2, 5) - 1),
                retention,
                message_limit: self.dice.gen_bool(0.5).then(|| self.dice.gen_range(100_000..900_000)),
            },
            (42..72, Some(held)) => Change::Revoke {
                id: text(&held["id"]),
                grant: Grant { user: text(&held["user"]), group: held["group"].as_str().map(String::from) },
            },
            _ => Change::Grant(self.grant()),
        };
        (topic, change)
    }

    /// Something to try on a topic that is not the team's.
    fn trespass(&mut self, or: Change) -> Change {
        let edit = Change::Edit { partitions: Some(7), retention: 3_600_000, message_limit: None };
        [or, Change::Delete, edit, Change::Grant(self.grant())].choose(&mut self.dice).unwrap().clone()
    }

    /// Grants share group ACLs: a user's default group throughout, and others for a short while each.
    fn grant(&mut self) -> Grant {
        let user = users_of(self.team).choose(&mut self.dice).unwrap().clone();
        let group = match self.dice.gen_range(0..10) {
            0..3 => None,
            3 => Some(user.clone()),
            _ => Some(format!("group-{}-{}", self.number, self.calls.len() / 20)),
        };
        Grant { user, group }
    }
}

fn request(call: &Call) -> (Method, String, Value) {
    let path = format!("/topics/{}", call.topic);
    let configs = |retention: &u64| match call.invalid {
        true => json!({"retention.ms": retention, "segment.bytes": 1024}),
        false => json!({"retention.ms": retention}),
    };
    match &call.change {
        Change::Create { partitions, retention } => {
            let body = json!({"name": call.topic, "environments": ["dev"], "partitions": partitions, "configs": configs(retention)});
            (Method::POST, "/topics".into(), body)
        }
        Change::Edit { partitions, retention, message_limit } => {
            let mut body = json!({"partitions": partitions, "configs": configs(retention)});
            body["configs"]["max.message.bytes"] = json!(message_limit);
            (Method::PATCH, path, body)
        }
        Change::Grant(Grant { user, group }) => {
            let role = if group.is_some() { "consumer" } else { "producer" };
            (Method::POST, format!("{path}/grants"), json!({"principal": user, "role": role, "group": group}))
        }
        Change::Revoke { id, .. } => (Method::DELETE, format!("{path}/grants/{id}"), Value::Null),
        Change::Delete => (Method::DELETE, path, Value::Null),
    }
}
