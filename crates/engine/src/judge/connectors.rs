//! The rules for connectors. Those for their users, grants and topics are the usual ones.

use model::connector::ConnectorRecord;
use model::connector::needs::{self, CREATION, Needs};
use model::error::{Error, Result};
use model::limits::Footprint;

use super::Judge;
use crate::kinds::connector;
use crate::record::Change;

impl Judge<'_> {
    pub(super) fn connector(&mut self, change: &Change<ConnectorRecord>) -> Result<()> {
        let (Some(after), rules) = (&change.after, &self.s.rules) else { return Ok(()) };
        match &change.before {
            // One that is adopted is taken as it is, with an admin's consent.
            None if after.sent => return Ok(()),
            None => {
                self.review_by(&rules.approvals.create);
                self.connector_limit(after);
            }
            Some(before) => {
                self.source(&before.source, &after.source, &after.name)?;
                if before.team != after.team {
                    self.unmanaged(before.source.as_ref(), &after.name)?;
                    self.connector_limit(after);
                }
                if before.version == after.version && !after.deleting {
                    return Ok(());
                }
                self.unmanaged(before.source.as_ref(), &after.name)?;
                if after.deleting {
                    return self.production_delete();
                }
                self.review_by(&rules.approvals.edit);
            }
        }
        if after.settings.is_confined() {
            self.topics_to_come(after, &after.needs());
        }
        Ok(())
    }

    fn connector_limit(&mut self, after: &ConnectorRecord) {
        let held =
            self.s.records.connectors.values().filter(|one| one.team == after.team && !one.deleting).count() as i64;
        if let Some(limit) = self.s.limits(Some(&after.team)).connectors.filter(|limit| held > *limit) {
            let text = format!(
                "The team's limit is {} on this cluster, and this would make {held}.",
                model::count(limit, "connector")
            );
            self.breach("limit on connectors".into(), "name", text);
        }
    }

    /// A source that makes its own topics is held to what can be told of them beforehand.
    fn topics_to_come(&mut self, record: &ConnectorRecord, needs: &Needs) {
        let (s, policy, config) = (self.s, &self.s.rules.policy, &record.settings.config);
        for (prefix, key) in needs.writes.iter().filter(|(name, _)| name.is_prefix()) {
            let field = format!("config.{key}");
            self.review_by(&s.rules.approvals.create);
            if policy.require_namespace && s.holders(prefix.clone()).namespace().is_none() {
                self.breach("namespace".into(), &field, s.namespace_rule(&record.team));
            }
            if let Some(pattern) = &policy.name_pattern {
                let why = "and it could make any under its prefix. List its tables or topics one by one.";
                self.breach(
                    "name pattern".into(),
                    &field,
                    format!("This cluster's policy wants names that match {}, {why}", pattern.source),
                );
            }
        }
        for (group, creation) in needs::creations(config).iter().filter(|_| needs.makes_topics()) {
            let mut spec = connector::spec_of(s, creation);
            // To Connect, -1 is the brokers' own default.
            let is_brokers = |key: &str| {
                [*group, "default"]
                    .iter()
                    .find_map(|own| config.get(&format!("{CREATION}{own}.{key}")))
                    .is_some_and(|n| n.trim() == "-1")
            };
            let (partitions, replicas) = s.facts.default_counts.unwrap_or((1, 1));
            spec.partitions = if is_brokers("partitions") { partitions } else { spec.partitions };
            spec.replication_factor = if is_brokers("replication.factor") { replicas } else { spec.replication_factor };
            let used = s.records.footprint(&record.team);
            let one_more =
                Footprint { topics: used.topics + 1, partitions: used.partitions + i64::from(spec.partitions), ..used };
            let beyond = s
                .limits(Some(&record.team))
                .broken(used, one_more)
                .into_iter()
                .map(|(_, text)| ("partitions".to_string(), text));
            for (field, text) in policy.violations(&spec, &s.facts.defaults, None).into_iter().chain(beyond) {
                let key = field.trim_start_matches("configs.").replace("replication_factor", "replication.factor");
                self.breach(format!("policy on {field}"), &format!("config.{CREATION}{group}.{key}"), text);
            }
        }
    }

    /// Only Connect ever learns the password of a connector's user, and the user lasts as long as the connector.
    pub(super) fn no_connectors(&self, login: &str) -> Result<()> {
        let name = self.s.records.user(login).map(|user| &user.name);
        match self
            .s
            .records
            .connectors
            .values()
            .find(|one| name.is_some() && one.user_name.as_ref() == name && !one.deleting)
        {
            Some(one) => Err(Error::conflict(format!(
                "This is the Kafka user of the connector {}, and goes with that. Restarting the connector sets its password again.",
                one.name
            ))),
            None => Ok(()),
        }
    }
}
