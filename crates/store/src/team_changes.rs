//! Merging, renaming and removing teams. Each runs in a transaction that holds every cluster's lock.

use serde_json::Value;

use crate::{Db, Result};

/// How many things of one kind a team has.
pub struct Share {
    pub noun: String,
    pub count: i64,
    /// It is on a cluster, so a team that has it is not empty.
    pub is_held: bool,
}

/// Those that it has any of.
pub async fn shares(db: &mut Db, team: &str) -> Result<Vec<Share>> {
    let query = sqlx::query_as!(
        Share,
        r#"SELECT noun AS "noun!", count AS "count!", is_held AS "is_held!" FROM (VALUES
            ('topic', (SELECT count(*) FROM topics WHERE team = $1), true),
            ('Kafka user', (SELECT count(*) FROM kafka_users WHERE team = $1), true),
            ('connector', (SELECT count(*) FROM connectors WHERE team = $1), true),
            ('namespace', (SELECT count(*) FROM reservations WHERE team = $1 AND is_namespace AND resource = 'topic'), true),
            ('reserved name', (SELECT count(*) FROM reservations WHERE team = $1 AND NOT is_namespace AND released_at IS NULL), true),
            ('declared grant', (SELECT count(*) FROM grants g JOIN sources s ON s.id = g.source_id WHERE s.team = $1), true),
            ('added member', (SELECT count(*) FROM team_members WHERE team = $1), false),
            ('token', (SELECT count(*) FROM tokens WHERE team = $1 AND trust_id IS NULL AND revoked_at IS NULL AND expires_at > now()), false),
            ('trusted pipeline', (SELECT count(*) FROM trusts WHERE team = $1), false),
            ('notification target', (SELECT count(*) FROM notification_targets WHERE team = $1), false)
        ) AS shares (noun, count, is_held) WHERE count > 0"#,
        team
    );
    Ok(query.fetch_all(db).await?)
}

/// A name that both teams have given a set of files on one cluster.
pub async fn shared_source(db: &mut Db, one: &str, other: &str) -> Result<Option<String>> {
    let query = sqlx::query_scalar!(
        "SELECT a.name FROM sources a JOIN sources b USING (cluster, name) WHERE a.team = $1 AND b.team = $2 LIMIT 1",
        one,
        other
    );
    Ok(query.fetch_optional(db).await?)
}

/// Keeps every team as it is until the transaction ends.
pub async fn hold_teams(db: &mut Db) -> Result<()> {
    sqlx::query!("LOCK TABLE teams IN SHARE ROW EXCLUSIVE MODE").execute(db).await?;
    Ok(())
}

/// Gives a team all that another has, and that one's names. `to` is made if it doesn't exist.
pub async fn merge(db: &mut Db, from: &str, to: &str) -> Result<()> {
    sqlx::query!(
        "INSERT INTO teams AS t (name, by_admin, contact, channel, former_names)
        SELECT $2, admitted, contact, channel, array_remove(former_names || $1::text, $2::text) FROM teams WHERE name = $1
        ON CONFLICT (name) DO UPDATE SET former_names = t.former_names || excluded.former_names",
        from, to
    ).execute(&mut *db).await?;
    sqlx::query!(
        "DELETE FROM trusts a USING trusts b WHERE (a.team, b.team) = ($1, $2)
            AND (a.issuer, a.project_id, a.git_ref, a.environment) IS NOT DISTINCT FROM (b.issuer, b.project_id, b.git_ref, b.environment)",
        from, to
    ).execute(&mut *db).await?;
    sqlx::query!(
        "WITH stale AS (INSERT INTO stale_origins SELECT c.cluster, principal FROM credentials c JOIN kafka_users u ON u.id = user_id WHERE team = $1),
        moved_topics AS (UPDATE topics SET team = $2, version = version + 1 WHERE team = $1),
        moved_users AS (UPDATE kafka_users SET team = $2 WHERE team = $1),
        moved_connectors AS (UPDATE connectors SET team = $2 WHERE team = $1),
        moved_reservations AS (UPDATE reservations SET team = $2 WHERE team = $1),
        moved_sources AS (UPDATE sources SET team = $2 WHERE team = $1),
        moved_tokens AS (UPDATE tokens SET team = $2 WHERE team = $1),
        moved_trusts AS (UPDATE trusts SET team = $2 WHERE team = $1),
        moved_targets AS (UPDATE notification_targets SET team = $2 WHERE team = $1),
        moved_requests AS (UPDATE requests SET team = $2 WHERE team = $1),
        moved_drift AS (UPDATE drift SET team = $2 WHERE team = $1),
        moved_findings AS (UPDATE findings SET team = $2 WHERE team = $1),
        moved_setbacks AS (UPDATE setbacks SET team = $2 WHERE team = $1),
        moved_groups AS (UPDATE observed_groups SET team = $2 WHERE team = $1),
        moved_alerts AS (UPDATE group_alerts SET team = $2 WHERE team = $1),
        moved_items AS (UPDATE review_items SET team = $2 WHERE team = $1),
        moved_meters AS (UPDATE usage_meters SET reading = reading || jsonb_build_object('team', $2::text) WHERE reading ->> 'team' = $1),
        moved_passes AS (UPDATE passes SET holder = jsonb_set(holder, '{teams}', (holder -> 'teams') - $1::text || to_jsonb($2::text))
            WHERE holder -> 'teams' ? $1),
        old_limits AS (DELETE FROM team_limits WHERE team = $1 RETURNING *),
        new_limits AS (INSERT INTO team_limits SELECT cluster, $2, limits FROM old_limits ON CONFLICT DO NOTHING),
        old_members AS (DELETE FROM team_members WHERE team = $1 RETURNING *),
        new_members AS (INSERT INTO team_members AS m SELECT $2, person_id, owner FROM old_members
            ON CONFLICT (person_id, team) DO UPDATE SET owner = m.owner OR excluded.owner),
        old_days AS (DELETE FROM usage_days WHERE team = $1 RETURNING *)
        INSERT INTO usage_days AS d SELECT day, cluster, topic, $2, namespace, byte_seconds, partition_seconds, messages_in,
            messages_out, bytes_in, bytes_out, estimated FROM old_days
        ON CONFLICT (cluster, day, topic, team) DO UPDATE SET byte_seconds = d.byte_seconds + excluded.byte_seconds,
            partition_seconds = d.partition_seconds + excluded.partition_seconds, messages_in = d.messages_in + excluded.messages_in,
            messages_out = d.messages_out + excluded.messages_out, bytes_in = d.bytes_in + excluded.bytes_in,
            bytes_out = d.bytes_out + excluded.bytes_out, estimated = d.estimated OR excluded.estimated",
        from, to
    ).execute(&mut *db).await?;
    sqlx::query!("DELETE FROM teams WHERE name = $1", from).execute(&mut *db).await?;
    merge_requests(db, from, to).await
}

/// Renames a team wherever a stored request names one. A topic's labels and a connector's config are people's own text.
fn respell(value: &mut Value, is_team: bool, (from, to): (&str, &str)) {
    match value {
        Value::String(name) if is_team && name == from => *name = to.into(),
        Value::Array(all) => all.iter_mut().for_each(|one| respell(one, is_team, (from, to))),
        Value::Object(all) => {
            let moves = all.get("kind").is_some_and(|kind| kind == "transfer" || kind == "transfer_holdings");
            for (key, one) in
                all.iter_mut().filter(|(key, _)| !["labels", "settings", "configs"].contains(&key.as_str()))
            {
                let names_team = ["team", "teams", "owners", "renamed"].contains(&key.as_str())
                    || (moves && ["from", "to"].contains(&key.as_str()));
                respell(one, is_team || names_team, (from, to));
            }
        }
        _ => {}
    }
}

/// A digest covers teams, so each open request that names one is recognised by its text once, and stamped again.
async fn merge_requests(db: &mut Db, from: &str, to: &str) -> Result<()> {
    let query = sqlx::query!(
        r#"SELECT id, action, approvals FROM requests
        WHERE state = 'open' OR approvals @> jsonb_build_array(jsonb_build_object('team', $1::text))"#,
        from
    );
    for row in query.fetch_all(&mut *db).await? {
        let mut both = [row.action.clone(), row.approvals.clone()];
        both.iter_mut().for_each(|value| respell(value, false, (from, to)));
        if both != [row.action, row.approvals] {
            let [mut action, approvals] = both;
            action["renamed"][from] = to.into();
            sqlx::query!(
                "UPDATE requests SET action = $2::jsonb - 'effect', approvals = $3, digest = CASE WHEN state <> 'open' THEN digest END WHERE id = $1",
                row.id, action, approvals
            ).execute(&mut *db).await?;
        }
    }
    Ok(())
}

/// For a team that has nothing on a cluster. The audit log and its past use stay.
pub async fn remove(db: &mut Db, team: &str) -> Result<()> {
    sqlx::query!(
        "WITH members AS (DELETE FROM team_members WHERE team = $1), own_tokens AS (DELETE FROM tokens WHERE team = $1),
        own_trusts AS (DELETE FROM trusts WHERE team = $1), targets AS (DELETE FROM notification_targets WHERE team = $1),
        limits AS (DELETE FROM team_limits WHERE team = $1), own_sources AS (DELETE FROM sources WHERE team = $1),
        unused AS (DELETE FROM reservations WHERE team = $1)
        DELETE FROM teams WHERE name = $1",
        team
    ).execute(db).await?;
    Ok(())
}

/// Returns whether the team had that name.
pub async fn forget_name(db: &mut Db, team: &str, name: &str) -> Result<bool> {
    let query = sqlx::query!(
        "UPDATE teams SET former_names = array_remove(former_names, $2) WHERE name = $1 AND $2 = ANY(former_names)",
        team,
        name
    );
    Ok(query.execute(db).await?.rows_affected() > 0)
}
