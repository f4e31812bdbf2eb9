//! CI jobs as their platforms describe them, and which jobs of a trusted project may write.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const GITHUB_ISSUER: &str = "https://token.actions.githubusercontent.com";
pub const GITLAB_ISSUER: &str = "https://gitlab.com";

/// Outsiders can cause other events, such as `issue_comment` and `workflow_run`, which run at the default branch.
const GITHUB_WRITING_EVENTS: [&str; 4] = ["push", "workflow_dispatch", "schedule", "release"];
const GITLAB_REVIEW_EVENTS: [&str; 2] = ["merge_request_event", "external_pull_request_event"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    #[strum(to_string = "GitHub Actions")]
    GitHub,
    GitLab,
}

impl Platform {
    pub fn hosted_issuer(self) -> &'static str {
        match self {
            Self::GitHub => GITHUB_ISSUER,
            Self::GitLab => GITLAB_ISSUER,
        }
    }
}

/// A bare name is a branch, so that a tag of the same name can't pass for it.
pub fn full_ref(name: &str) -> String {
    if name.starts_with("refs/") { name.into() } else { format!("refs/heads/{name}") }
}

#[derive(Debug, Clone, Serialize)]
pub struct Job {
    #[serde(skip)]
    pub platform: Platform,
    pub project_id: String,
    pub project: String,
    #[serde(rename = "ref")]
    pub git_ref: String,
    pub environment: Option<String>,
    pub event: String,
    pub commit: Option<String>,
    pub run: Option<String>,
    /// An account on the platform, which the portal can't match to a person.
    pub started_by: Option<String>,
    #[serde(skip)]
    protected: bool,
}

impl Job {
    /// `None` if the claims are not those of this platform's jobs.
    pub fn from_claims(platform: Platform, claim: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let (environment, commit) = (claim("environment"), claim("sha"));
        Some(match platform {
            Platform::GitHub => Self {
                platform,
                project_id: claim("repository_id")?,
                project: claim("repository")?,
                git_ref: claim("ref")?,
                environment,
                event: claim("event_name")?,
                commit,
                run: claim("run_id"),
                started_by: claim("actor"),
                protected: false,
            },
            Platform::GitLab => Self {
                platform,
                project_id: claim("project_id")?,
                project: claim("project_path")?,
                git_ref: format!(
                    "refs/{}/{}",
                    if claim("ref_type")? == "tag" { "tags" } else { "heads" },
                    claim("ref")?
                ),
                environment,
                event: claim("pipeline_source")?,
                commit,
                run: claim("pipeline_id"),
                started_by: claim("user_login"),
                protected: claim("ref_protected").as_deref() == Some("true"),
            },
        })
    }

    /// Such a job has the base repository's identity, and often runs a fork's code.
    pub fn may_be_a_forks(&self) -> bool {
        self.platform == Platform::GitHub && self.event == "pull_request_target"
    }

    /// Why a trust that binds this ref and this environment lets the job only read.
    pub fn read_only_because(&self, git_ref: Option<&str>, environment: Option<&str>) -> Option<String> {
        let event = self.event.as_str();
        let event_writes = match self.platform {
            Platform::GitHub => GITHUB_WRITING_EVENTS.contains(&event),
            Platform::GitLab => !GITLAB_REVIEW_EVENTS.contains(&event),
        };
        Some(match (git_ref, environment) {
            (None, None) => "its project is trusted only to read".into(),
            _ if !event_writes => format!("it was started by the event {event}"),
            (Some(bound), _) if bound != self.git_ref => format!("it runs at {}, not at {bound}", self.git_ref),
            (_, Some(bound)) if Some(bound) != self.environment.as_deref() => {
                format!("it doesn't run in the environment {bound}")
            }
            _ if self.platform == Platform::GitLab && !self.protected => format!("{} is not protected", self.git_ref),
            _ => return None,
        })
    }
}
