//! What a scan learns about a cluster as a whole.

use serde::{Deserialize, Serialize};

use super::configs::{Configs, UNCLEAN};
use super::platform::{Feature, Platform};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Broker {
    pub id: i32,
    pub rack: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterFacts {
    /// The brokers that are up.
    pub brokers: Vec<Broker>,
    /// Counts a broker that is down while it holds replicas, so an outage never lowers a default.
    pub broker_count: i32,
    /// `None` where the broker's settings can't be read.
    pub authorizer: Option<bool>,
    pub acls_readable: bool,
    pub auto_create: bool,
    pub allow_everyone_set: bool,
    /// The value that each topic config has without an override.
    pub defaults: Configs,
    /// The brokers' `num.partitions` and `default.replication.factor`.
    pub default_counts: Option<(i32, i32)>,
    pub platform: Platform,
}

crate::word_enum! {
    /// How brokers let a client in that no ACL allows.
    Openness {
        NoAuthorizer,
        /// On a name that has no ACL, if `allow.everyone.if.no.acl.found` is true. Kafka hides its value.
        UnlessGuarded,
    }
}

impl ClusterFacts {
    pub fn openness(&self) -> Option<Openness> {
        match self.authorizer {
            Some(false) => Some(Openness::NoAuthorizer),
            _ => self.allow_everyone_set.then_some(Openness::UnlessGuarded),
        }
    }

    /// Whether the brokers' settings could be read, so that [`Self::openness`] says something.
    pub fn shows_settings(&self) -> bool {
        self.authorizer.is_some() || self.allow_everyone_set || self.default_counts.is_some()
    }

    /// Why the cluster can't do something.
    pub fn lacks(&self, feature: Feature) -> Option<&str> {
        let no_authorizer = (feature == Feature::Acls && self.authorizer == Some(false))
            .then_some("This cluster has no authorizer, so it takes no ACLs.");
        self.platform.lacks.get(&feature).map(String::as_str).or(no_authorizer)
    }

    pub fn default_replication(&self) -> i32 {
        match self.broker_count {
            0 => super::topic::DEFAULT_REPLICATION,
            brokers => brokers.min(super::topic::DEFAULT_REPLICATION),
        }
    }

    /// Broker settings that undermine the portal, each with its remedy.
    pub fn warnings(&self) -> Vec<&'static str> {
        let (no_authorizer, takes_acls) = (self.authorizer == Some(false), self.lacks(Feature::Acls).is_none());
        [
            (no_authorizer, "This cluster has no authorizer: any client may read, write and delete every topic. Topics work here, but grants and quarantine don't. Set authorizer.class.name on the brokers."),
            (self.defaults.get(UNCLEAN).is_some_and(|on| on == "true"), "unclean.leader.election.enable is on, as it is by default on MSK: when the replicas in sync are down, one that is behind takes over, and acknowledged messages are lost. Turn it off on the brokers."),
            (self.auto_create, "auto.create.topics.enable is on: a client with Create rights makes an unowned topic by mistyping a name. Turn it off on the brokers."),
            (self.allow_everyone_set, "allow.everyone.if.no.acl.found is set, and Kafka hides its value. If it is true, a resource with no ACL is open to all, and its first ACL locks everyone else out. Give every client its ACLs, and only then remove it from the brokers."),
            (takes_acls && !self.acls_readable && self.broker_count > 0, "The portal may not read this cluster's ACLs, so it can't manage access here. Give its principal Alter on the cluster."),
        ]
        .into_iter()
        .filter_map(|(applies, text)| applies.then_some(text))
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brokers_that_hide_their_authorizer_still_say_when_they_open_and_close() {
        let open = ClusterFacts { allow_everyone_set: true, ..ClusterFacts::default() };
        let closed = ClusterFacts { default_counts: Some((1, 1)), ..ClusterFacts::default() };
        let noted =
            [open, closed, ClusterFacts::default()].map(|facts| facts.shows_settings().then(|| facts.openness()));
        assert_eq!(noted, [Some(Some(Openness::UnlessGuarded)), Some(None), None]);
    }
}
