//! Trusting CI projects for teams, and giving their jobs short-lived tokens.

use std::collections::BTreeSet;
use std::time::Duration;

use model::audit::Entry;
use model::pipeline::{Job, Platform, full_ref};
use model::{choice, names, text};
use serde::{Deserialize, Serialize};
use store::audit;
use store::teams;
use store::tokens::{self, Token};
use store::trusts::{self, Trust};
use time::OffsetDateTime;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Actor, App, Error, Kind, Problems, Result};
use crate::auth::job_token::{Refusal, Unverified, is_safe_source};

const JOB_TOKEN_LIFE: Duration = Duration::from_secs(15 * 60);
const MAX_ID_TOKEN_BYTES: usize = 16 << 10;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTrust {
    pub team: String,
    pub platform: Platform,
    /// By default, github.com's or gitlab.com's.
    pub issuer: Option<String>,
    /// GitHub's `repository_id` or GitLab's `project_id`, as a string of digits.
    pub project_id: String,
    /// GitHub's `repository_owner_id` or GitLab's `namespace_id`, as a string of digits. Left out, it is that of the
    /// project's other trusts, or else of its first job.
    pub owner_id: Option<String>,
    /// Its name, for people to read.
    pub project: String,
    /// The branch, or the full ref, whose jobs may write.
    #[serde(rename = "ref")]
    pub git_ref: Option<String>,
    /// The environment whose jobs may write. With `ref`, a job needs both; with neither, every job only reads.
    pub environment: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct JobToken {
    pub token: String,
    pub team: String,
    /// Null if the token may write.
    pub read_only_because: Option<String>,
    #[serde(with = "time::serde::rfc3339")]
    pub expires_at: OffsetDateTime,
}

fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn check_issuer(issuer: &str) -> std::result::Result<(), String> {
    names::check_line(issuer, 300)?;
    let bare = |url: &Url| url.query().or(url.fragment()).or(url.password()).is_none() && url.username().is_empty();
    match Url::parse(issuer) {
        Ok(url) if is_safe_source(&url) && bare(&url) => Ok(()),
        _ => Err("Enter an HTTPS address, such as https://gitlab.example.com.".into()),
    }
}

fn check_ref(name: &str) -> std::result::Result<(), String> {
    if name.contains(['*', '?', '[', ' ']) {
        return Err("Enter one branch, such as main, or one full ref. Patterns are not supported.".into());
    }
    names::check_line(name, 200)
}

impl NewTrust {
    fn checked(&self, actor: &Actor, problems: &mut Problems) -> Trust {
        let (id, project) = (self.project_id.trim(), self.project.trim());
        // Neither platform's issuer ends in a slash, but a pasted address often does.
        let issuer = filled(&self.issuer).unwrap_or(self.platform.hosted_issuer()).trim_end_matches('/');
        let (git_ref, environment) = (filled(&self.git_ref), filled(&self.environment));
        let id = id.parse::<u64>().map_err(|_| "Enter the project's number. A name can pass to someone else.".into());
        let named = if project.is_empty() { Err("Enter its name.".into()) } else { names::check_line(project, 200) };
        let owner = filled(&self.owner_id).map(|id| id.parse::<u64>().map_err(|_| "Enter the owner's number.".into()));
        problems.check("issuer", check_issuer(issuer));
        problems.check("project", named);
        problems.check("ref", git_ref.map_or(Ok(()), check_ref));
        problems.check("environment", names::check_line(environment.unwrap_or_default(), 200));
        Trust {
            id: Uuid::now_v7(),
            team: self.team.clone(),
            platform: self.platform,
            issuer: issuer.into(),
            project_id: problems.check("project_id", id).unwrap_or_default().to_string(),
            project: project.into(),
            owner_id: owner.and_then(|id| problems.check("owner_id", id)).map(|id| id.to_string()),
            git_ref: git_ref.map(full_ref),
            environment: environment.map(String::from),
            created_by: actor.author.label.clone(),
            used_at: None,
        }
    }
}

/// Of the trusts in a job's project, the one that gives it the most for its team.
fn choose(trusts: Vec<(Trust, Job)>, team: Option<&str>) -> Result<(Trust, Job)> {
    let teams = BTreeSet::from_iter(trusts.iter().map(|(trust, _)| trust.team.as_str()));
    let team = team.map(|typed| choice::name(typed, teams.iter().copied()).unwrap_or(typed).to_string());
    let (several, teams) = (teams.len() > 1, Vec::from_iter(teams).join(", "));
    if team.is_none() && several {
        return Err(Error::invalid("team", format!("This project is trusted for {teams}. Set TOPICDESK_TEAM to one.")));
    }
    let fitting = trusts.into_iter().filter(|(trust, _)| team.as_ref().is_none_or(|team| *team == trust.team));
    let best = fitting.min_by_key(|(trust, job)| (!trust.knows_owner_of(job), trust.read_only_because(job).is_some()));
    best.ok_or_else(|| Error::forbidden(format!("This project is trusted only for {teams}.")))
}

impl App {
    pub async fn trusts(&self, actor: &Actor) -> Result<Vec<Trust>> {
        actor.require_reader()?;
        Ok(trusts::list(&mut *self.db().await?, (!actor.sees_all()).then(|| actor.team_names())).await?)
    }

    pub async fn create_trust(&self, actor: &Actor, new: &NewTrust) -> Result<Trust> {
        self.attempt(actor, Entry::new("trust.create", &new.project).team(new.team.as_str()), async {
            actor.require_admin()?;
            let (mut tx, mut problems) = (self.pool.begin().await?, Problems::default());
            // A login lasts hours, and must not leave behind a way to get tokens for ever.
            if let Some(id) = actor.author.token_id
                && tokens::get(&mut tx, id).await?.is_none_or(|token| token.personal)
            {
                return Err(Error::forbidden("A login can't trust a project. Use the browser, or an admin token."));
            }
            let team = teams::spelling(&mut tx, &new.team).await?;
            if !teams::is_admitted(&mut tx, &team).await? {
                problems.add("team", "Choose an admitted team.");
            }
            let mut trust = Trust { team, ..new.checked(actor, &mut problems) };
            problems.finish()?;
            let others = trusts::of_issuer(&mut tx, &trust.issuer).await?.into_iter();
            let others = others.filter(|other| other.project_id == trust.project_id && other.owner_id.is_some());
            trust.owner_id = trust.owner_id.or(others.max_by_key(|other| other.id).and_then(|newest| newest.owner_id));
            if !trusts::insert(&mut tx, &trust).await? {
                return Err(Error::conflict("This project is trusted on these terms already.").at("project_id"));
            }
            audit::record(&mut tx, &actor.author, &trust.entry("trust.create").after(trust.terms())).await?;
            tx.commit().await?;
            Ok(trust)
        })
        .await
    }

    /// Its jobs' tokens stop working at once, and their open requests can no longer be carried out.
    pub async fn remove_trust(&self, actor: &Actor, id: Uuid) -> Result<Trust> {
        self.attempt(actor, Entry::new("trust.remove", id), async {
            actor.require_admin()?;
            let mut tx = self.pool.begin().await?;
            let trust =
                trusts::remove(&mut tx, id).await?.ok_or_else(|| Error::not_found("There is no such trust."))?;
            audit::record(&mut tx, &actor.author, &trust.entry("trust.remove").before(trust.terms())).await?;
            tx.commit().await?;
            Ok(trust)
        })
        .await
    }

    pub async fn exchange_job_token(&self, id_token: &str, team: Option<&str>, request_id: String) -> Result<JobToken> {
        // Anyone can ask, so these refusals go to the log and not to the audit log.
        let trusts = self.trusts_in_job(id_token.trim()).await;
        let trusts = trusts.inspect_err(|error| tracing::warn!(why = ?error.message, "a job token was refused"))?;
        let (trust, job) = choose(trusts, team)?;
        let read_only_because = trust.read_only_because(&job);
        let token = Token {
            id: Uuid::now_v7(),
            name: format!("{} at {}", job.project, job.git_ref),
            team: Some(trust.team.clone()),
            read_only: read_only_because.is_some(),
            created_by: trust.platform.to_string(),
            person_id: None,
            expires_at: OffsetDateTime::now_utc() + JOB_TOKEN_LIFE,
            used_at: None,
            personal: false,
            trust_id: Some(trust.id),
        };
        let author = model::audit::Author { request_id: Some(request_id), ..token.author() };
        let entry = Entry::new("pipeline.sign_in", &job.project).team(trust.team.as_str()).after(&job);

        let mut tx = self.pool.begin().await?;
        if let Some(owner) = job.owner_id.as_deref().filter(|_| trust.owner_id.is_none()) {
            trusts::bind_owner(&mut tx, &trust, owner).await?;
        }
        let refusal = if !trust.knows_owner_of(&job) {
            let (was, is) = (trust.owner_id.as_deref().unwrap_or_default(), job.owner_id.as_deref().unwrap_or("none"));
            Some(format!(
                "This project was trusted under the owner with the id {was}, and now has {is}. An admin must trust it anew."
            ))
        } else if job.may_be_a_forks() {
            Some("A pull_request_target job gets no token, as it may run a fork's code. Use pull_request.".into())
        } else if !teams::is_admitted(&mut tx, &trust.team).await? {
            Some(format!("The team {} is not admitted to this platform.", trust.team))
        } else if !trusts::note_use(&mut tx, trust.id, job.owner_id.as_deref()).await? {
            Some("This project is no longer trusted.".into())
        } else {
            None
        };
        if let Some(why) = refusal {
            audit::record_refusal(&mut tx, &author, &entry.detail(&why)).await?;
            tx.commit().await?;
            return Err(Error::forbidden(why));
        }
        tokens::forget_spent(&mut tx, trust.id).await?;
        let secret = super::tokens::issue(&mut tx, &token).await?;
        let detail = read_only_because.as_ref().map_or("May write.".into(), |why| format!("Read-only, as {why}."));
        audit::record(&mut tx, &author, &entry.detail(detail)).await?;
        tx.commit().await?;
        Ok(JobToken { token: secret, team: trust.team, read_only_because, expires_at: token.expires_at })
    }

    /// Verifies a job's ID token, and finds the trusts in its project. There is at least one.
    async fn trusts_in_job(&self, id_token: &str) -> Result<Vec<(Trust, Job)>> {
        let refused = |why: String| Error::new(Kind::Unauthenticated, format!("This ID token is not valid: {why}."));
        let token = Some(id_token).filter(|text| text.len() <= MAX_ID_TOKEN_BYTES).and_then(Unverified::parse);
        let token = token.ok_or_else(|| refused("it is not a signed JWT of at most 16 KiB".into()))?;
        let issuer = token.issuer().to_string();
        let trusts = trusts::of_issuer(&mut *self.db().await?, &issuer).await?;
        if trusts.is_empty() {
            return Err(refused(format!("no admin has trusted a project of the issuer {issuer:.300}")));
        }
        let claims = self.job_issuers.verify(token, &self.config.server.url("")).await.map_err(|why| match why {
            Refusal::Invalid(error) => refused(error.to_string()),
            Refusal::NoKeys => Error::new(
                Kind::Unavailable,
                format!("The portal can't read the keys of {issuer}. Try again; its log has the reason."),
            ),
        })?;
        // To drop a hidden character would let one branch pass for another.
        let claim = |name: &str| Some(text::visible_line(claims.values(name)?.first()?));
        let jobs = trusts.into_iter().filter_map(|trust| Some((Job::from_claims(trust.platform, claim)?, trust)));
        let (own, others): (Vec<_>, Vec<_>) = jobs.partition(|(job, trust)| job.project_id == trust.project_id);
        match others.first() {
            _ if !own.is_empty() => Ok(own.into_iter().map(|(job, trust)| (trust, job)).collect()),
            Some((Job { project, project_id, .. }, _)) => Err(Error::forbidden(format!(
                "No admin has trusted {project}, the project with the id {project_id}, for a team."
            ))),
            None => Err(refused("it lacks the claims of a CI job".into())),
        }
    }
}
