//! Teams, their names and their admission.

use std::collections::BTreeMap;

use model::choice;
use model::error::Error;
use model::typed::TeamName;
use uuid::Uuid;

use super::{Db, Result};

#[derive(Debug, Clone, Default)]
pub struct Team {
    pub name: String,
    pub admitted: bool,
    /// Admitted by the config file, so that only a change there suspends it.
    pub in_config: bool,
    pub topics: i64,
    pub users: i64,
    /// Whom to ask, and where.
    pub contact: String,
    pub channel: String,
    pub former_names: Vec<String>,
}

/// An admitted team, as it concerns one person.
#[derive(Debug)]
pub struct Seat {
    pub team: String,
    /// `None` unless an admin added the person.
    pub owner: Option<bool>,
    pub has_named_owner: bool,
    pub former_names: Vec<String>,
}

/// Makes `in_config` true for exactly these teams. A former name admits none.
pub async fn sync_config(db: &mut Db, names: &[&str]) -> model::error::Result<()> {
    let mut tx = super::Tx::begin(db).await?;
    let spellings = spellings(&mut tx).await?;
    let names =
        &Vec::from_iter(names.iter().copied().filter(|name| spellings.get(*name).is_none_or(|team| team == name)));
    for name in names.iter().filter(|name| !spellings.contains_key(**name)) {
        refuse_twin(&mut tx, name).await?;
        set_admitted(&mut tx, name, true).await?;
    }
    mark_config(&mut tx, names).await?;
    Ok(tx.commit().await?)
}

async fn mark_config(db: &mut Db, names: &[&str]) -> Result<()> {
    sqlx::query!(
        "WITH gone AS (UPDATE teams SET in_config = false WHERE in_config AND name <> ALL($1))
        INSERT INTO teams (name, in_config) SELECT name, true FROM unnest($1::text[]) name ORDER BY name
        ON CONFLICT (name) DO UPDATE SET in_config = true, by_admin = false",
        names as &[&str]
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Fails if admitting a name would make a second team that differs only in case. A suspended team that has nothing
/// is no obstacle, so that a slip can be mended. Other admissions wait until the transaction ends.
pub async fn refuse_twin(db: &mut Db, name: &str) -> model::error::Result<()> {
    sqlx::query!("LOCK TABLE teams IN SHARE ROW EXCLUSIVE MODE").execute(&mut *db).await.map_err(super::Error)?;
    if let Some((_, team)) = spellings(db)
        .await?
        .into_iter()
        .find(|(old, team)| old != team && old.eq_ignore_ascii_case(name) && team != name)
    {
        return Err(Error::conflict(format!(
            "{name} is a former name of the team {team}. To use it again, forget it on that team's page."
        )));
    }
    let (same, twins): (Vec<_>, Vec<_>) = all(db)
        .await?
        .into_iter()
        .filter(|team| team.name.eq_ignore_ascii_case(name) && (team.admitted || team.topics + team.users > 0))
        .partition(|team| team.name == name);
    match twins.first().filter(|_| same.is_empty()) {
        None => Ok(()),
        Some(Team { name: twin, .. }) => Err(Error::conflict(format!(
            "The team {twin} exists already, and {name} differs from it only in case. Write {twin}."
        ))),
    }
}

/// A typed name as its team spells it. One that names no team stays as it is.
pub async fn spelling(db: &mut Db, typed: &str) -> Result<String> {
    Ok(spelled(typed, &spellings(db).await?).into())
}

/// Each team's name, by itself and by its former names.
pub async fn spellings(db: &mut Db) -> Result<BTreeMap<String, String>> {
    let query = sqlx::query!(r#"SELECT unnest(former_names || name) AS "typed!", name FROM teams"#);
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.typed, row.name)).collect())
}

pub fn spelled<'a>(typed: &'a str, spellings: &'a BTreeMap<String, String>) -> &'a str {
    choice::name(typed, spellings.keys().map(String::as_str)).map_or(typed, |name| &spellings[name])
}

/// These names, and those that their teams have had.
pub async fn with_former_names(db: &mut Db, teams: &[impl AsRef<str>]) -> Result<Vec<String>> {
    let names = crate::column::texts(teams);
    let query = sqlx::query_scalar!(
        r#"SELECT unnest(former_names) AS "name!" FROM teams WHERE name = ANY($1)"#,
        &names as &[&str]
    );
    let former = if names.is_empty() { Vec::new() } else { query.fetch_all(db).await? };
    Ok(names.iter().map(|name| name.to_string()).chain(former).collect())
}

pub async fn is_admitted(db: &mut Db, name: &str) -> Result<bool> {
    let query =
        sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM teams WHERE name = $1 AND admitted) AS "exists!""#, name);
    Ok(query.fetch_one(db).await?)
}

pub async fn admitted(db: &mut Db) -> Result<Vec<TeamName>> {
    let query = sqlx::query_scalar!("SELECT name FROM teams WHERE admitted ORDER BY name");
    Ok(query.fetch_all(db).await?.into_iter().map(TeamName::from).collect())
}

pub async fn names(db: &mut Db) -> Result<Vec<String>> {
    Ok(sqlx::query_scalar!("SELECT name FROM teams ORDER BY name").fetch_all(db).await?)
}

async fn select(db: &mut Db, name: Option<&str>) -> Result<Vec<Team>> {
    let query = sqlx::query_as!(
        Team,
        r#"SELECT name, admitted AS "admitted!", in_config, contact, channel, former_names,
            (SELECT count(*) FROM topics WHERE team = t.name) AS "topics!",
            (SELECT count(*) FROM kafka_users WHERE team = t.name) AS "users!"
        FROM teams t WHERE $1::text IS NULL OR name = $1 ORDER BY name"#,
        name
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn all(db: &mut Db) -> Result<Vec<Team>> {
    select(db, None).await
}

pub async fn get(db: &mut Db, name: &str) -> Result<Option<Team>> {
    Ok(select(db, Some(name)).await?.pop())
}

pub async fn set_admitted(db: &mut Db, name: &str, admitted: bool) -> Result<()> {
    sqlx::query!(
        "INSERT INTO teams (name, by_admin) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET by_admin = $2",
        name,
        admitted
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The admitted teams among those claimed for a person and those an admin added them to.
pub async fn seats(db: &mut Db, person: Uuid, claimed: &[&str]) -> Result<Vec<Seat>> {
    let query = sqlx::query_as!(
        Seat,
        r#"SELECT t.name AS "team!", m.owner AS "owner?", t.former_names,
            EXISTS (SELECT FROM team_members WHERE team = t.name AND owner) AS "has_named_owner!"
        FROM teams t LEFT JOIN team_members m ON m.team = t.name AND m.person_id = $1
        WHERE t.admitted AND (m.owner IS NOT NULL OR t.name = ANY($2) OR t.former_names && $2)"#,
        person,
        claimed as &[&str]
    );
    Ok(query.fetch_all(db).await?)
}

/// A team's contact and channel.
pub async fn reach(db: &mut Db, name: &str) -> Result<(String, String)> {
    let query = sqlx::query!("SELECT contact, channel FROM teams WHERE name = $1", name);
    Ok(query.map(|row| (row.contact, row.channel)).fetch_optional(db).await?.unwrap_or_default())
}

/// What is left out stays.
pub async fn set_reach(db: &mut Db, name: &str, contact: Option<&str>, channel: Option<&str>) -> Result<()> {
    sqlx::query!(
        "UPDATE teams SET contact = coalesce($2, contact), channel = coalesce($3, channel) WHERE name = $1",
        name,
        contact,
        channel
    )
    .execute(db)
    .await?;
    Ok(())
}
