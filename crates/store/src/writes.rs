//! Writes a plan's changes to the records, in bulk.

use std::collections::BTreeSet;

use engine::{Change, Writes};
use model::audit::Author;
use model::record::{Credential, GrantStatus, KafkaUser, Reservation, TopicRecord};
use model::typed::{ClusterName, UserId};
use serde_json::json;
use time::format_description::well_known::Rfc3339;

use super::column::Json;
use super::{Db, Result, acls, changes, drift, grants, limits, requests, reservations, topics};

fn new<'a, T>(changes: impl IntoIterator<Item = &'a Change<&'a T>>) -> Vec<&'a T> {
    changes.into_iter().filter(|change| change.before.is_none()).filter_map(|change| change.after).collect()
}

fn updated<'a, T>(changes: impl IntoIterator<Item = &'a Change<&'a T>>) -> Vec<(&'a T, &'a T)> {
    changes.into_iter().filter_map(|change| change.before.zip(change.after)).collect()
}

fn gone<'a, T>(changes: impl IntoIterator<Item = &'a Change<&'a T>>) -> Vec<&'a T> {
    changes.into_iter().filter(|change| change.after.is_none()).filter_map(|change| change.before).collect()
}

/// False if it cancels a create that the worker has sent meanwhile. The transaction must then be given up.
pub async fn apply(db: &mut Db, cluster: &ClusterName, writes: &Writes<'_>, author: &Author) -> Result<bool> {
    for team in &writes.admitted {
        super::teams::set_admitted(db, team, true).await?;
    }
    put_users(db, cluster, writes).await?;
    topics::insert(db, cluster, &new(writes.topics.values())).await?;
    update_topics(db, &updated(writes.topics.values())).await?;

    grants::insert(db, cluster, &new(writes.grants.values()), Some(author)).await?;
    grants::update(db, &updated(writes.grants.values())).await?;
    grants::remove(db, &Vec::from_iter(gone(writes.grants.values()).iter().map(|grant| grant.id))).await?;
    for topic in gone(writes.topics.values()) {
        if !changes::cancel_unsent_create(db, topic.id).await? {
            return Ok(false);
        }
        topics::abandon(db, cluster, topic).await?;
    }

    super::connectors::put(db, cluster, &Vec::from_iter(writes.connectors.values().filter_map(|change| change.after)))
        .await?;
    let held: Vec<&Reservation> = writes.reservations.values().filter_map(|change| change.after).collect();
    reservations::put(db, cluster, &held).await?;
    for held in gone(writes.reservations.values()) {
        reservations::remove(db, cluster, &held.name).await?;
    }
    acls::manage(db, cluster, &writes.managed).await?;
    acls::mark_removed(db, cluster, &writes.unmanaged).await?;
    drift::remove(db, &writes.settled).await?;
    for (team, limits) in &writes.limits {
        limits::set(db, cluster, team, *limits).await?;
    }
    if let Some(id) = writes.identity {
        super::identity::record(db, cluster, id).await?;
    }
    for (id, change) in &writes.passes {
        match change.after {
            Some(pass) => super::passes::insert(db, pass).await?,
            None => super::passes::remove(db, *id).await?,
        }
    }
    for change in &writes.cancelled {
        super::recoveries::cancel(db, *change).await?;
    }
    super::history::doubt_origins(db, &reattributed(writes)).await?;
    requests::withdraw(db, &writes.withdrawn).await?;
    Ok(true)
}

/// The users whose ACLs stay on the broker, and get another team or another grant.
fn reattributed(writes: &Writes<'_>) -> Vec<UserId> {
    let adopted = new(writes.grants.values()).into_iter().filter(|grant| grant.status == GrantStatus::Active);
    let moved = updated(writes.users.values())
        .into_iter()
        .filter(|(old, new)| (&old.team, &old.organisation) != (&new.team, &new.organisation));
    BTreeSet::from_iter(adopted.map(|grant| grant.user_id).chain(moved.map(|(user, _)| user.id))).into_iter().collect()
}

/// Settings are written only where the plan changes them, since the worker records those that Kafka accepts.
async fn update_topics(db: &mut Db, topics: &[(&TopicRecord, &TopicRecord)]) -> Result<()> {
    if topics.is_empty() {
        return Ok(());
    }
    let row = |(before, after): &(&TopicRecord, &TopicRecord)| {
        let mut row = json!(topics::row(after));
        row["purge_at"] = json!(after.purge_at.and_then(|at| at.format(&Rfc3339).ok()));
        if (before.spec(), &before.kafka_id) == (after.spec(), &after.kafka_id) {
            ["partitions", "replication_factor", "configs", "kafka_id"]
                .into_iter()
                .for_each(|key| row[key] = json!(null));
        }
        row
    };
    sqlx::query!(
        "UPDATE topics t SET team = n.team, status = n.status, description = n.description,
            organisation = n.organisation, purge_at = n.purge_at, version = n.version, source_id = n.source_id, hold = n.hold,
            masks = n.masks, about = n.about, deprecation = n.deprecation,
            partitions = coalesce(n.partitions, t.partitions), configs = coalesce(n.configs, t.configs),
            replication_factor = coalesce(n.replication_factor, t.replication_factor),
            kafka_id = coalesce(n.kafka_id, t.kafka_id)
        FROM jsonb_populate_recordset(NULL::topics, $1) n WHERE t.id = n.id",
        Json(Vec::from_iter(topics.iter().map(row))) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// All but their quotas, which the worker records once Kafka has them.
async fn put_users(db: &mut Db, cluster: &ClusterName, writes: &Writes<'_>) -> Result<()> {
    let (mut users, mut credentials) = (Vec::new(), Vec::new());
    for (before, user) in writes.users.values().filter_map(|change| Some((change.before, change.after?))) {
        let KafkaUser { id, name, team, organisation, deleting, generation, .. } = user;
        users.push(json!({
            "id": id, "name": name, "team": team, "organisation": organisation, "deleting": deleting,
            "generation": generation, "service": user.service, "blocks": user.blocks, "source_id": user.source.as_ref().map(|by| by.id),
        }));
        for Credential { principal, password, retiring, copies, resets, .. } in &user.credentials {
            let old = before.into_iter().flat_map(|user| &user.credentials).find(|old| old.principal == *principal);
            // A password may have been set since the plan was made.
            let password = Some(password).filter(|now| old.is_none_or(|old| old.password != **now));
            credentials.push(json!({
                "user_id": id, "principal": principal, "password": password, "retiring": retiring, "copies": copies,
                "resets": resets,
            }));
        }
    }
    if users.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO kafka_users (id, cluster, name, team, organisation, deleting, generation, source_id, service, blocks)
        SELECT id, $1, name, team, organisation, deleting, generation, source_id, service, blocks
        FROM jsonb_populate_recordset(NULL::kafka_users, $2)
        ON CONFLICT (id) DO UPDATE SET team = excluded.team, organisation = excluded.organisation,
            deleting = excluded.deleting, generation = excluded.generation, source_id = excluded.source_id, service = excluded.service, blocks = excluded.blocks",
        cluster.as_str(),
        Json(users) as _
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "MERGE INTO credentials c USING jsonb_populate_recordset(NULL::credentials, $2) n
            ON c.cluster = $1 AND c.principal = n.principal
        WHEN MATCHED THEN UPDATE SET password = coalesce(n.password, c.password), retiring = n.retiring,
            resets = n.resets
        WHEN NOT MATCHED THEN INSERT (cluster, principal, user_id, password, retiring, copies, resets)
            VALUES ($1, n.principal, n.user_id, n.password, n.retiring, n.copies, n.resets)",
        cluster.as_str(),
        Json(credentials) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
