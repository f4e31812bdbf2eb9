//! People, and what they hold.

use std::collections::BTreeMap;

use model::actor::{Actor, Standing};
use store::passes::HeldPass;
use store::passwords::LivePassword;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{all, view};
use crate::portal;

view! {
    Person of store::people::Person {
        id: Uuid,
        name: String,
        email: Option<String>,
        /// What the sign-in provider knows them by.
        subject: String,
        #[serde(with = "time::serde::rfc3339")]
        signed_in_at: OffsetDateTime,
        #[serde(with = "time::serde::rfc3339::option")]
        offboarded_at: Option<OffsetDateTime>,
    }
}

view! {
    HeldToken of store::tokens::Token {
        id: Uuid,
        name: String,
        /// Null for an admin token, and for a login.
        team: Option<String>,
        #[serde(with = "time::serde::rfc3339")]
        expires_at: OffsetDateTime,
        #[serde(with = "time::serde::rfc3339::option")]
        used_at: Option<OffsetDateTime>,
    }
}

fn roles(teams: BTreeMap<model::typed::TeamName, Standing>) -> BTreeMap<String, &'static str> {
    teams
        .into_iter()
        .map(|(team, standing)| (team.into(), if standing == Standing::Owner { "owner" } else { "member" }))
        .collect()
}

view! {
    Roles of Actor {
        admin: bool,
        auditor: bool,
        /// `owner` or `member`, by team.
        teams: BTreeMap<String, &'static str> = roles,
    }
}

fn count(sessions: Vec<OffsetDateTime>) -> usize {
    sessions.len()
}

view! {
    Profile of portal::people::Profile {
        #[serde(flatten)]
        person: Person,
        #[serde(flatten)]
        standing: Roles,
        /// How many browsers they are signed in with.
        sessions: usize = count,
        /// From the command line.
        logins: Vec<HeldToken> = all,
        /// Those that they made.
        tokens: Vec<HeldToken> = all,
        /// To read messages.
        passes: Vec<HeldPass>,
        /// Those that they were shown, and that still work.
        passwords: Vec<LivePassword>,
    }
}
