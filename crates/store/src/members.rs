//! The members that admins have added to teams.

use uuid::Uuid;

use super::{Db, Result};

/// The people whom admins added, each with whether as an owner.
pub async fn added(db: &mut Db, team: &str) -> Result<Vec<(Uuid, bool)>> {
    let query = sqlx::query!("SELECT person_id, owner FROM team_members WHERE team = $1", team);
    Ok(query.map(|row| (row.person_id, row.owner)).fetch_all(db).await?)
}

pub async fn set(db: &mut Db, team: &str, person: Uuid, owner: bool) -> Result<()> {
    sqlx::query!(
        "INSERT INTO team_members (team, person_id, owner) VALUES ($1, $2, $3)
        ON CONFLICT (person_id, team) DO UPDATE SET owner = $3",
        team,
        person,
        owner
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Says whether there was such a member.
pub async fn remove(db: &mut Db, team: &str, person: Uuid) -> Result<bool> {
    let query = sqlx::query!("DELETE FROM team_members WHERE team = $1 AND person_id = $2", team, person);
    Ok(query.execute(db).await?.rows_affected() > 0)
}
