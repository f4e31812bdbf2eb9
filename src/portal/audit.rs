//! Reading the audit log.

use model::times;
use store::Page;
use store::audit::{self, AuditFilter, AuditRow, Window};
use time::{Duration, OffsetDateTime};

use super::export::{Download, Format, Record};
use super::paging::{MAX_PAGE, last_id, page_size};
use super::{Actor, App, Problems, Result};

fn moment(problems: &mut Problems, field: &str, text: &str) -> Option<OffsetDateTime> {
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    problems.check(field, times::read(text))
}

impl App {
    /// Every row that matches the filter and that the actor may see.
    pub async fn export_audit(&self, actor: &Actor, filter: AuditFilter, format: Format) -> Result<Download> {
        let (app, actor) = (self.clone(), actor.clone());
        let read = move |cursor| {
            let (app, actor, filter) =
                (app.clone(), actor.clone(), AuditFilter { cursor, limit: Some(MAX_PAGE), ..filter.clone() });
            async move { app.audit(&actor, &filter).await }
        };
        Ok(Download::paged("audit-log", format, read(String::new()).await?, read))
    }

    /// Admins and auditors see every row; others see their teams' and their own.
    pub async fn audit(&self, actor: &Actor, filter: &AuditFilter) -> Result<Page<AuditRow>> {
        actor.require_reader()?;
        let mut problems = Problems::default();
        let q = filter.q.trim();
        let (outcome, q) = (filter.outcome.trim().to_lowercase(), q.strip_prefix("User:").unwrap_or(q).into());
        let filter = &AuditFilter { outcome, q, ..filter.clone() };
        // A date alone stands for all its day.
        let rest = if filter.to.contains(':') { Duration::SECOND } else { Duration::DAY };
        if !["", "done", "refused", "pending", "undone", "unknown"].contains(&filter.outcome.as_str()) {
            problems.add("outcome", "Choose “done”, “refused”, “pending”, “undone” or “unknown”.");
        }
        let window = Window {
            teams: (!actor.sees_all()).then(|| actor.team_names()),
            // A team's token must not see what its maker did for other teams.
            person_id: actor.author.person_id.filter(|_| !actor.is_token()),
            topic_id: None,
            from: moment(&mut problems, "from", &filter.from),
            until: moment(&mut problems, "to", &filter.to).and_then(|at| at.checked_add(rest)),
            before_id: problems.absorb(last_id(&filter.cursor)).flatten(),
            limit: problems.absorb(page_size(filter.limit)).unwrap_or_default(),
        };
        problems.finish()?;
        Ok(audit::list(&mut *self.db().await?, filter, &window).await?)
    }
}

impl Record for AuditRow {
    const COLUMNS: &str = "id,at,actor,action,outcome,cluster,team,object,detail,before,after,request_id,approved_by";

    fn rows(&self) -> Vec<Vec<String>> {
        let Self {
            id,
            at,
            actor,
            action,
            outcome,
            cluster,
            team,
            object,
            detail,
            before,
            after,
            request_id,
            approved_by,
        } = self.clone();
        let [before, after] = [before, after].map(|value| value.map(|json| json.to_string()));
        let what = [Some(id.to_string()), Some(super::export::stamp(at)), Some(actor), Some(action), Some(outcome)];
        let cells = what.into_iter().chain([
            cluster,
            team,
            Some(object),
            Some(detail),
            before,
            after,
            request_id,
            Some(approved_by.join(", ")),
        ]);
        vec![cells.map(Option::unwrap_or_default).collect()]
    }
}
