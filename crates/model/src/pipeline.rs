//! CI jobs as their platforms describe them, and which jobs of a trusted project may write.

use serde::Serialize;
use utoipa::ToSchema;

pub const GITHUB_ISSUER: &str = "https://token.actions.githubusercontent.com";
pub const GITLAB_ISSUER: &str = "https://gitlab.com";

/// Outsiders can cause other events, such as `issue_comment` and `workflow_run`, which run at the default branch.
const GITHUB_WRITING_EVENTS: [&str; 4] = ["push", "workflow_dispatch", "schedule", "release"];
/// A child pipeline hides what started its parent, which may be a merge request. A trigger or another project's
/// pipeline sets the job's variables from outside.
const GITLAB_WRITING_EVENTS: [&str; 4] = ["push", "web", "api", "schedule"];
/// `access`, `prepare`, `verify` and `stop` name an environment without waiting at its gate.
const GITLAB_GATED_ACTION: &str = "start";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    #[strum(to_string = "GitHub Actions", serialize = "github")]
    GitHub,
    #[strum(to_string = "GitLab", serialize = "gitlab")]
    GitLab,
}

impl strum::VariantNames for Platform {
    const VARIANTS: &[&str] = &["github", "gitlab"];
}
crate::deserialize_as_choice!(Platform);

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
    /// Of the account or group that the project is in. The project keeps its own id when it moves to another.
    pub owner_id: Option<String>,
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
    #[serde(skip)]
    environment_action: Option<String>,
    /// The project that runs the job, if that is not the one whose code it is.
    #[serde(skip)]
    runs_in: Option<String>,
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
                owner_id: claim("repository_owner_id"),
                git_ref: claim("ref")?,
                environment,
                event: claim("event_name")?,
                commit,
                run: claim("run_id"),
                started_by: claim("actor"),
                protected: false,
                environment_action: None,
                runs_in: None,
            },
            Platform::GitLab => Self {
                platform,
                project_id: claim("project_id")?,
                project: claim("project_path")?,
                owner_id: claim("namespace_id"),
                git_ref: match claim("ref_type")?.as_str() {
                    "branch" => format!("refs/heads/{}", claim("ref")?),
                    "tag" => format!("refs/tags/{}", claim("ref")?),
                    _ => return None,
                },
                environment,
                event: claim("pipeline_source")?,
                commit,
                run: claim("pipeline_id"),
                started_by: claim("user_login"),
                protected: claim("ref_protected").as_deref() == Some("true"),
                environment_action: claim("environment_action"),
                runs_in: claim("job_project_id").filter(|id| Some(id) != claim("project_id").as_ref()),
            },
        })
    }

    /// Such a job has the base repository's identity, and often runs a fork's code.
    pub fn may_be_a_forks(&self) -> bool {
        self.platform == Platform::GitHub && self.event == "pull_request_target"
    }

    /// Why a trust that binds this ref and this environment lets the job only read.
    pub fn read_only_because(&self, git_ref: Option<&str>, environment: Option<&str>) -> Option<String> {
        let (event, action) = (self.event.as_str(), self.environment_action.as_deref().unwrap_or("missing"));
        let event_writes = match self.platform {
            Platform::GitHub => GITHUB_WRITING_EVENTS.contains(&event),
            Platform::GitLab => GITLAB_WRITING_EVENTS.contains(&event),
        };
        Some(match (git_ref, environment) {
            (None, None) => "its project is trusted only to read".into(),
            _ if !event_writes => format!("it was started by the event {event}"),
            _ if let Some(other) = &self.runs_in => format!("it runs in another project, with the id {other}"),
            (Some(bound), _) if bound != self.git_ref => format!("it runs at {}, not at {bound}", self.git_ref),
            (_, Some(bound)) if Some(bound) != self.environment.as_deref() => {
                format!("it doesn't run in the environment {bound}")
            }
            (_, Some(bound)) if self.platform == Platform::GitLab && action != GITLAB_GATED_ACTION => {
                format!(
                    "its environment_action is {action}, and only {GITLAB_GATED_ACTION} waits at the gate of {bound}"
                )
            }
            _ if self.platform == Platform::GitLab && !self.protected => format!("{} is not protected", self.git_ref),
            _ => return None,
        })
    }
}
