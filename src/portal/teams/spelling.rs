//! Gives a team's name, typed in any case or as it once was, the spelling that the records have.

use engine::Intent;
use model::declaration::Declaration;
use store::teams;

use crate::portal::{App, Result};

impl App {
    pub async fn team_spelling(&self, typed: &str) -> Result<String> {
        Ok(teams::spelling(&mut *self.db().await?, typed).await?)
    }

    pub(in crate::portal) async fn spell_team(&self, mut intent: Intent) -> Result<Intent> {
        if let Intent::CreateTopics { team, .. }
        | Intent::Transfer { to: team, .. }
        | Intent::CreateUser { team, .. }
        | Intent::RegisterUser { team, .. }
        | Intent::Claim { team, .. }
        | Intent::AdoptConnector { team, .. }
        | Intent::CreateNamespace { team, .. }
        | Intent::SetLimits { team, .. } = &mut intent
        {
            *team = self.team_spelling(team).await?.into();
        } else if let Intent::Onboard { rows } = &mut intent {
            let known = teams::spellings(&mut *self.db().await?).await?;
            rows.iter_mut().for_each(|row| row.team = teams::spelled(&row.team, &known).into());
        }
        Ok(intent)
    }

    pub(in crate::portal) async fn spell_teams(&self, declaration: &mut Declaration) -> Result<()> {
        let known = teams::spellings(&mut *self.db().await?).await?;
        let of_topics = declaration.topics.values_mut().map(|topic| &mut topic.team);
        let of_users = declaration.users.values_mut().map(|user| &mut user.team);
        let of_connectors = declaration.connectors.values_mut().map(|one| &mut one.team);
        for team in of_topics.chain(of_users).chain(of_connectors).chain([&mut declaration.team]).flatten() {
            *team = teams::spelled(team, &known).into();
        }
        Ok(())
    }
}
