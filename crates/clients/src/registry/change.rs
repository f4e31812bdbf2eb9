//! What a plan needs to know of a subject, and registering a version.

use std::time::Duration;

use engine::SubjectFacts;
use model::schema::{DeclaredSubject, Reference, Schema};
use reqwest::Method;
use serde_json::{Value, json};

use super::Registry;
use crate::rest::{RestError, Result, found};

/// How many earlier versions a schema is compared with, apart from its layout.
const COMPARED: usize = 20;
/// In milliseconds. Of two registrations at one moment, Apicurio may fail one with 409 or 500. Repeating one is harmless.
const RACE_PAUSES: [u64; 3] = [50, 200, 600];

fn body(schema: &Schema) -> Value {
    let mut body = json!({"schema": schema.text, "schemaType": schema.format.to_string().to_uppercase()});
    if !schema.references.is_empty() {
        body["references"] = json!(schema.references);
    }
    body
}

/// Apicurio knows a schema by its text alone, and gives it the references that the text first came with.
fn keeps_references(stored: &Value, wanted: &Schema) -> Result<()> {
    let stored = stored["references"].as_array();
    let is_kept = |to: &Reference| {
        let has_subject = |one: &Value| one["subject"].as_str().is_some_and(|subject| subject.ends_with(&to.subject));
        stored.is_none_or(|all| all.iter().any(|one| has_subject(one) && one["version"] == to.version))
    };
    let why =
        "The registry holds this text with other references, and keeps those. Change the text, if only by a comment.";
    if wanted.references.iter().all(is_kept) { Ok(()) } else { Err(RestError::refused(why)) }
}

impl Registry {
    pub async fn facts(&self, subject: &str, wanted: &DeclaredSubject) -> Result<SubjectFacts> {
        let versions = self.versions(subject).await?;
        let mut facts = SubjectFacts {
            versions: versions.len(),
            latest: versions.last().copied().unwrap_or(0),
            ..SubjectFacts::default()
        };
        if versions.is_empty() {
            self.confirm_absence(subject).await?;
        }
        if wanted.delete {
            return Ok(SubjectFacts { referrers: self.referrers(subject).await?, ..facts });
        }
        if let Some(schema) = &wanted.version {
            match self.weigh(subject, schema, &versions, &mut facts).await {
                Err(error) if error.is_transient() => return Err(error),
                verdict => facts.doubt = verdict.err().map(|error| error.message),
            }
        }
        if wanted.compatibility.is_some() {
            facts.level = self.own_level(subject).await?;
        }
        Ok(facts)
    }

    /// Notes which version a schema is. If it is none, this fails as registering it would.
    async fn weigh(&self, subject: &str, schema: &Schema, versions: &[i64], facts: &mut SubjectFacts) -> Result<()> {
        let latest = if versions.is_empty() { None } else { self.version(subject, facts.latest).await? };
        facts.has_version = latest.is_some_and(|latest| latest.whole().is_same(schema));
        if facts.has_version {
            return Ok(());
        }
        for reference in &schema.references {
            if self.version(&reference.subject, reference.version).await?.is_none() {
                facts.unmet.push(reference.clone());
            }
        }
        let may_be_known = !versions.is_empty() && facts.unmet.is_empty();
        if may_be_known
            && let Some(known) = found(self.rest.post::<Value>(&["subjects", subject], &body(schema)).await)?
        {
            keeps_references(&known, schema)?;
            (facts.has_version, facts.superseded) = (true, known["version"].as_i64().filter(|n| *n < facts.latest));
            return Ok(());
        }
        // Not every registry sees past the layout.
        let earlier = versions.iter().rev().skip(1).take(COMPARED).map(|number| self.version(subject, *number));
        let earlier = futures_util::future::try_join_all(earlier).await?;
        if let Some(known) = earlier.into_iter().flatten().find(|known| known.clone().whole().is_same(schema)) {
            (facts.has_version, facts.superseded) = (true, Some(known.version));
            return Ok(());
        }
        if let Some(why) = self.apicurio_objection(schema).await? {
            return Err(RestError::refused(why));
        }
        self.require_writable(subject).await?;
        if facts.unmet.is_empty() { self.check(subject, schema, versions).await } else { Ok(()) }
    }

    async fn require_writable(&self, subject: &str) -> Result<()> {
        let url = self.rest.url(&["mode", subject], &[("defaultToGlobal", "true")]);
        let answer = self.rest.send(Method::GET, url, None).await.unwrap_or_default();
        match answer["mode"].as_str().filter(|mode| *mode != "READWRITE") {
            Some(mode) => {
                Err(RestError::refused(format!("The registry takes no new version of {subject} in the mode {mode}.")))
            }
            None => Ok(()),
        }
    }

    /// Gives the registry's reasons where it has any.
    async fn check(&self, subject: &str, schema: &Schema, versions: &[i64]) -> Result<()> {
        let ask = |version: Option<i64>| async move {
            let version = version.map(|number| number.to_string());
            let path = Vec::from_iter(
                ["compatibility", "subjects", subject, "versions"].into_iter().chain(version.as_deref()),
            );
            self.rest.send(Method::POST, self.rest.url(&path, &[("verbose", "true")]), Some(&body(schema))).await
        };
        // Without a version it checks all that the level asks for, and the syntax of a first one. Not every registry has that.
        match ask(None).await {
            Err(error) if error.status.is_some_and(|status| status != 422) => {}
            answer => return self.heed(subject, &answer?),
        }
        let is_transitive = versions.len() > 1 && self.level(subject).await?.to_string().ends_with("transitive");
        for version in versions.iter().rev().take(if is_transitive { versions.len() } else { 1 }) {
            self.heed(subject, &ask(Some(*version)).await?)?;
        }
        Ok(())
    }

    fn heed(&self, subject: &str, answer: &Value) -> Result<()> {
        if self.rest.read(answer["is_compatible"].clone())? {
            return Ok(());
        }
        let reasons = answer["messages"].as_array().into_iter().flatten().filter_map(Value::as_str);
        // One of them repeats the whole old schema.
        let reasons: Vec<&str> = reasons.filter(|reason| !reason.starts_with("{oldSchema:")).collect();
        let why = if reasons.is_empty() { "The registry gives no reason.".into() } else { reasons.join(" ") };
        Err(RestError::refused(format!("The schema is not compatible with what {subject} holds. {why}")))
    }

    pub(crate) async fn register(&self, subject: &str, schema: &Schema) -> Result<()> {
        let mut pauses = RACE_PAUSES.into_iter();
        while let Err(error) = self.rest.post::<Value>(&["subjects", subject, "versions"], &body(schema)).await {
            match pauses.next().filter(|_| matches!(error.status, Some(409 | 500))) {
                Some(pause) => tokio::time::sleep(Duration::from_millis(pause)).await,
                None => return Err(error),
            }
        }
        if schema.references.is_empty() || self.apicurio_api().is_none() {
            return Ok(());
        }
        keeps_references(&self.rest.post(&["subjects", subject], &body(schema)).await?, schema)
    }
}
