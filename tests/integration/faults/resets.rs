//! Passwords that are reset while things break. Each answer and audit row must fit the password that then works.

use std::time::Duration;

use reqwest::Method;
use tokio::task::JoinHandle;

use super::rig::{CLUSTER, Rig};
use crate::support::team::User;
use crate::support::*;

/// The status and the new password, as far as they came.
type Answer = (Option<u16>, Option<String>);

pub struct Reset {
    user: User,
    answer: JoinHandle<Answer>,
}

impl Reset {
    /// Sends it after `delay`, to one of the replicas.
    pub fn begin(rig: &Rig, user: User, replica: usize, delay: Duration) -> Self {
        let api = Api::new(&rig.origins[replica], rig.portal.as_team("payments").token).on(CLUSTER);
        let request = api.request(Method::POST, &format!("/users/{}/reset", user.name));
        let answer = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            let Ok(answer) = request.send().await else { return (None, None) };
            let (status, body) = (answer.status().as_u16(), answer.json::<Value>().await.unwrap_or_default());
            (Some(status), body["password"].as_str().map(String::from))
        });
        Self { user, answer }
    }
}

/// Every promise that was broken, in words.
pub async fn judge(rig: &Rig, resets: Vec<Reset>) -> Vec<String> {
    let mut ended = Vec::new();
    for Reset { user, answer } in resets {
        ended.push((user, answer.await.unwrap()));
    }
    rig.portal.settle().await;
    let (mut broken, mut tally) = (Vec::new(), std::collections::BTreeMap::<_, usize>::new());
    for (user, (status, password)) in ended {
        let rows = rig.portal.as_admin().get(&format!("/audit?action=user.reset&q={}", user.name)).await.expect(200);
        let intent =
            rows["rows"].as_array().unwrap().iter().map(|row| text(&row["outcome"])).find(|one| one != "refused");
        let new_works = match &password {
            Some(password) => rig.brokers[0].cluster().client(&user.name, password).signs_in().await,
            None => false,
        };
        let old_works = user.signs_in().await;
        let holds = match (status, intent.as_deref()) {
            // Only an answer that never came may lose the password.
            (None, Some("done" | "unknown")) => true,
            (Some(200 | 202), Some("done")) | (Some(200), Some("unknown")) => new_works && !old_works,
            (Some(202), Some("unknown")) => new_works != old_works,
            (Some(200), _) => false,
            (_, _) => old_works,
        };
        let seen = format!("answered {status:?} and audited as {intent:?}");
        broken.extend(
            (!holds).then(|| {
                format!("{}: {seen}, and the old password works: {old_works}, the new: {new_works}", user.name)
            }),
        );
        *tally.entry(seen).or_default() += 1;
    }
    println!("user.reset: {tally:?}");
    broken
}
