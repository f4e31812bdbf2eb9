//! All that one person holds, and ending it when they leave.

use engine::{Intent, Line, Sign};
use model::audit::Entry;
use store::passes::{self, HeldPass};
use store::passwords::{self, LivePassword};
use store::people::{self, Person};
use store::tokens::{self, Token};
use store::{Db, audit, sessions};
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Actor, App, Error, Kind, Preview, Result, Terms, Wish};

pub struct Profile {
    pub person: Person,
    /// What they may do, by the groups of their last sign-in and by what admins have added.
    pub standing: Actor,
    /// When each browser's session was last used.
    pub sessions: Vec<OffsetDateTime>,
    /// From the command line.
    pub logins: Vec<Token>,
    /// Those that they made.
    pub tokens: Vec<Token>,
    pub passes: Vec<HeldPass>,
    /// Those that they were shown, and that still work.
    pub passwords: Vec<LivePassword>,
    /// The projects that they made a team trust, found by their name.
    pub trusted: Vec<String>,
}

impl Profile {
    /// Sessions come and go, so it doesn't count them.
    fn offboarding(&self) -> Preview {
        let name = &self.person.name;
        let roles = [(self.standing.admin, "admin"), (self.standing.auditor, "auditor")]
            .into_iter()
            .filter(|(is_held, _)| *is_held);
        let mut ends = vec![format!("every session of {name}, and their right to sign in")];
        ends.extend(roles.map(|(_, role)| format!("their role as an {role}")));
        ends.extend(self.standing.teams.keys().map(|team| format!("their place in {team}")));
        ends.extend(self.logins.iter().map(|login| format!("the login {}", login.name)));
        ends.extend(self.tokens.iter().map(|token| format!("the token {}", token.name)));
        ends.extend(self.passes.iter().map(|pass| format!("the pass for {} on {}", pass.topic, pass.cluster)));
        let stops = |token: &Token| {
            format!(
                "Whatever uses the token {} of {} stops working.",
                token.name,
                token.team.as_deref().unwrap_or("the admins")
            )
        };
        let mut preview = Preview::of_records(
            ends.into_iter().map(|text| Line::new(Sign::Remove, text)).collect(),
            Vec::new(),
            self.tokens.iter().map(stops).collect(),
        );
        let known = Vec::from_iter(
            self.passwords.iter().map(|one| format!("{} on {}", model::names::user_name(&one.principal), one.cluster)),
        );
        let rest = [
            ("They were shown passwords that go on working, so rotate these", &known),
            ("They set up trusted pipelines that stay, so check who controls these", &self.trusted),
        ];
        let notes = Vec::from_iter(
            rest.into_iter()
                .filter(|(_, all)| !all.is_empty())
                .map(|(words, all)| format!("{words}: {}.", all.join(", "))),
        );
        preview.note = (!notes.is_empty()).then(|| notes.join(" "));
        preview
    }
}

fn require_other(actor: &Actor, id: Uuid) -> Result<()> {
    actor.require_admin()?;
    if actor.author.person_id == Some(id) { Err(Error::conflict("Another admin must offboard you.")) } else { Ok(()) }
}

impl App {
    async fn load_profile(&self, db: &mut Db, id: Uuid) -> Result<Profile> {
        let person = self.person(db, id).await?.ok_or_else(|| Error::not_found("Nobody has that id."))?;
        let (logins, tokens) = tokens::of_person(db, id).await?.into_iter().partition(|token| token.personal);
        let own = store::trusts::list(db, None).await?.into_iter().filter(|trust| trust.created_by == person.name);
        Ok(Profile {
            trusted: own.map(|trust| format!("{} for {}", trust.project, trust.team)).collect(),
            standing: self.person_actor(db, &person).await?,
            sessions: sessions::of_person(db, id, self.config.server.session_idle, self.config.server.session_max)
                .await?,
            passes: passes::of_holder(db, id).await?,
            passwords: passwords::shown_to(db, Some(id)).await?,
            person,
            logins,
            tokens,
        })
    }

    /// For admins, auditors and the person themselves.
    pub async fn profile(&self, actor: &Actor, id: Uuid) -> Result<Profile> {
        if !(actor.is_person() && actor.author.person_id == Some(id)) {
            actor.require_sees_all()?;
        }
        self.load_profile(&mut *self.db().await?, id).await
    }

    pub async fn preview_offboarding(&self, actor: &Actor, id: Uuid) -> Result<Preview> {
        require_other(actor, id)?;
        Ok(self.profile(actor, id).await?.offboarding())
    }

    /// Returns what is left, which is the passwords to rotate.
    pub async fn offboard(&self, actor: &Actor, id: Uuid, expect: Option<&str>) -> Result<Profile> {
        let ended = self.attempt(actor, Entry::new("person.offboard", id), async {
            require_other(actor, id)?;
            let mut tx = self.pool.begin().await?;
            let profile = self.load_profile(&mut tx, id).await?;
            let preview = profile.offboarding();
            preview.require_seen(expect)?;
            people::offboard(&mut tx, id).await?;
            let name = &profile.person.name;
            let revoked = |token: &Token| {
                Entry::new("token.revoke", &token.name)
                    .team(token.team.as_deref())
                    .detail(format!("{name}, who made it, was offboarded."))
            };
            let left =
                profile.standing.teams.keys().map(|team| Entry::new("team.remove_member", name).team(team.as_str()));
            let mut entries = Vec::from_iter(left.chain(profile.tokens.iter().map(revoked)));
            entries.push(Entry::new("person.offboard", name).detail(preview.note.unwrap_or_default()));
            audit::record_all(&mut tx, &actor.author, &entries).await?;
            tx.commit().await?;
            Ok(profile.passes)
        });
        // They open nothing by now, and must not again if the person is reinstated.
        for HeldPass { id, cluster, topic, .. } in ended.await? {
            match self
                .submit(
                    actor,
                    Wish::new(&cluster, Intent::EndReading { topic: topic.into(), pass: id }),
                    Terms::default(),
                )
                .await
            {
                Err(error) if error.kind != Kind::NotFound => return Err(error),
                _ => {}
            }
        }
        self.profile(actor, id).await
    }

    /// They may sign in again, and get what their groups give them then.
    pub async fn reinstate(&self, actor: &Actor, id: Uuid) -> Result<Profile> {
        self.attempt(actor, Entry::new("person.reinstate", id), async {
            actor.require_admin()?;
            let mut tx = self.pool.begin().await?;
            let (was_offboarded, profile) =
                (people::reinstate(&mut tx, id).await?, self.load_profile(&mut tx, id).await?);
            if !was_offboarded {
                return Err(Error::conflict(format!("{} is not offboarded.", profile.person.name)));
            }
            audit::record(&mut tx, &actor.author, &Entry::new("person.reinstate", &profile.person.name)).await?;
            tx.commit().await?;
            Ok(profile)
        })
        .await
    }
}
