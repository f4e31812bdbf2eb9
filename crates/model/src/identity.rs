//! A person, as their sign-in provider describes them.

use serde::{Deserialize, Serialize};

/// Someone whom the provider has vouched for.
pub struct Identity {
    pub subject: String,
    pub name: String,
    /// Only if the provider has verified it.
    pub email: Option<String>,
    pub groups: Groups,
    pub id_token: String,
}

/// What the provider said about someone's groups. Each case has its own remedy.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Groups {
    #[default]
    Absent,
    /// Too many for the token, so the provider sent none.
    Overage,
    Listed(Vec<String>),
}

impl Groups {
    pub fn values(&self) -> &[String] {
        match self {
            Self::Listed(values) => values,
            Self::Absent | Self::Overage => &[],
        }
    }

    pub fn has_any(&self, wanted: &[String]) -> bool {
        self.values().iter().any(|value| wanted.contains(value))
    }
}
