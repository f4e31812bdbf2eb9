//! Lists subjects, finds those that refer to one, and deletes one.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use model::schema;
use model::schema::{DeclaredSubject, Schema};
use reqwest::Method;
use serde_json::Value;

use super::Registry;
use crate::rest::{RestError, Result, found};

/// Apicurio gives no more in one answer.
const PAGE: usize = 1000;
/// Up to this many topics, the registry is asked for each one's subjects and not for all.
const FEW_TOPICS: usize = 4;
const AT_ONCE: usize = 8;

impl Registry {
    /// A subject as this registry's context knows it. One of another context keeps its `:.context:`.
    pub(super) fn local<'a>(&self, subject: &'a str) -> &'a str {
        let url = self.rest.url(&[], &[]);
        let context = url.path().rsplit_once("/contexts/").map_or("", |(_, name)| name.trim_matches(['.', '/']));
        subject.strip_prefix(&format!(":.{context}:")).unwrap_or(subject)
    }

    /// Those that start with `prefix`, and whether that is certain to be all of them. Some registries ignore the filter,
    /// and some the paging too.
    async fn list(&self, prefix: &str) -> Result<(BTreeSet<String>, bool)> {
        let mut all = BTreeSet::new();
        let is_whole = loop {
            let (offset, limit) = (all.len().to_string(), PAGE.to_string());
            let mut query = Vec::from_iter((!prefix.is_empty()).then_some(("subjectPrefix", prefix)));
            query.extend(
                [("offset", offset.as_str()), ("limit", limit.as_str())].into_iter().filter(|_| !all.is_empty()),
            );
            let page: Vec<String> =
                self.rest.read(self.rest.send(Method::GET, self.rest.url(&["subjects"], &query), None).await?)?;
            let (known, given) = (all.len(), page.len());
            all.extend(page);
            if given != PAGE || all.len() == known {
                break given != PAGE;
            }
        };
        let own = all.iter().map(|subject| self.local(subject)).filter(|subject| subject.starts_with(prefix));
        Ok((own.map(String::from).collect(), is_whole))
    }

    /// As many as the registry lists.
    pub async fn listed(&self) -> Result<BTreeSet<String>> {
        Ok(self.list("").await?.0)
    }

    /// At least the subjects of these topics. Where the list is cut short, the usual two are asked for by name.
    pub async fn subjects_of_all(&self, topics: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let prefixes = if topics.len() > FEW_TOPICS {
            vec![String::new()]
        } else {
            topics.iter().map(|t| format!("{t}-")).collect()
        };
        let lists = try_join_all(prefixes.iter().map(|prefix| self.list(prefix))).await?;
        let is_whole = lists.iter().all(|(_, is_whole)| *is_whole);
        let mut all = BTreeSet::from_iter(lists.into_iter().flat_map(|(subjects, _)| subjects));
        let usual =
            topics.iter().filter(|_| !is_whole).flat_map(|topic| [format!("{topic}-key"), format!("{topic}-value")]);
        let unlisted = Vec::from_iter(usual.filter(|subject| !all.contains(subject)));
        let existing = |subject: String| async move {
            Ok::<_, RestError>((!self.versions(&subject).await?.is_empty()).then_some(subject))
        };
        let by_name: Vec<_> = stream::iter(unlisted).map(existing).buffered(AT_ONCE).try_collect().await?;
        all.extend(by_name.into_iter().flatten());
        Ok(all)
    }

    pub async fn subjects_of(&self, topic: &str) -> Result<BTreeSet<String>> {
        let mut subjects = self.subjects_of_all(&[topic.to_string()].into()).await?;
        subjects.retain(|subject| schema::topic_of(subject) == Some(topic));
        Ok(subjects)
    }

    /// The latest version and the own level of each subject of some topics.
    pub async fn declared(&self, topics: &BTreeSet<String>) -> Result<BTreeMap<String, DeclaredSubject>> {
        let mut subjects = self.subjects_of_all(topics).await?;
        subjects.retain(|subject| schema::topic_of(subject).is_some_and(|topic| topics.contains(topic)));
        let read = |subject: String| async move {
            let (version, compatibility) = tokio::try_join!(self.newest(&subject), self.own_level(&subject))?;
            Ok::<_, RestError>(
                version
                    .map(|schema| (subject, DeclaredSubject { version: Some(schema), compatibility, delete: false })),
            )
        };
        let all: Vec<_> = stream::iter(subjects).map(read).buffered(AT_ONCE).try_collect().await?;
        Ok(all.into_iter().flatten().collect())
    }

    /// `None` if the subject doesn't exist.
    pub async fn newest(&self, subject: &str) -> Result<Option<Schema>> {
        let Some(number) = self.versions(subject).await?.pop() else { return Ok(None) };
        Ok(self.version(subject, number).await?.map(super::SchemaVersion::whole))
    }

    /// The other subjects that refer to any version of one.
    pub async fn referrers(&self, subject: &str) -> Result<BTreeSet<String>> {
        let of_version = |version: i64| async move {
            match self
                .rest
                .get::<Vec<i64>>(&["subjects", subject, "versions", &version.to_string(), "referencedby"])
                .await
            {
                // A registry that has no references.
                Err(RestError { status: Some(405 | 501), .. }) => Ok(None),
                answer => found(answer),
            }
        };
        let ids: Vec<_> =
            stream::iter(self.versions(subject).await?).map(of_version).buffered(AT_ONCE).try_collect().await?;
        let mut all = BTreeSet::new();
        for id in BTreeSet::from_iter(ids.into_iter().flatten().flatten()) {
            let uses: Option<Vec<Value>> =
                found(self.rest.get(&["schemas", "ids", &id.to_string(), "versions"]).await)?;
            match uses {
                Some(uses) => all.extend(
                    uses.iter().filter_map(|one| one["subject"].as_str()).map(|name| self.local(name).to_string()),
                ),
                None => all.extend([format!("the schema {id}")]),
            }
        }
        all.remove(subject);
        Ok(all)
    }

    /// [`Self::referrers`], for those among some subjects that are named after these topics.
    pub async fn referrers_of(
        &self,
        subjects: &BTreeSet<String>,
        topics: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let own =
            subjects.iter().filter(|subject| schema::topic_of(subject).is_some_and(|topic| topics.contains(topic)));
        let of_subject = |subject: String| async move { self.referrers(&subject).await.map(|all| (subject, all)) };
        stream::iter(Vec::from_iter(own.cloned())).map(of_subject).buffered(AT_ONCE).try_collect().await
    }

    /// Karapace answers for a subject that is closed to the caller as for one that is missing, but not under `/config`.
    pub(super) async fn confirm_absence(&self, subject: &str) -> Result<()> {
        match self.rest.get::<Value>(&["config", subject]).await {
            Err(RestError { status: Some(401 | 403), .. }) => Err(closed(subject)),
            Err(error) if error.is_transient() => Err(error),
            _ => Ok(()),
        }
    }

    /// A soft delete: messages that carry the subject's ids stay readable.
    pub async fn delete(&self, subject: &str) -> Result<()> {
        // Not every registry looks for itself.
        if let Some(referrer) = self.referrers(subject).await?.pop_first() {
            return Err(RestError::refused(format!("{subject} is kept, since {referrer} refers to it.")));
        }
        if found(self.rest.send(Method::DELETE, self.rest.url(&["subjects", subject], &[]), None).await)?.is_none() {
            self.confirm_absence(subject).await?;
            if !self.versions(subject).await?.is_empty() {
                return Err(closed(subject));
            }
        }
        // Confluent's has removed the level, and may refuse the call.
        self.forget_level(subject).await.or_else(|error| if error.is_transient() { Err(error) } else { Ok(()) })
    }
}

fn closed(subject: &str) -> RestError {
    RestError::refused(format!("The schema registry doesn't let this login at {subject}. Give it that right."))
}
