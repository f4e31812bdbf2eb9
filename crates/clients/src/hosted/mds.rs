//! Role bindings, through the metadata service of Confluent Platform.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use model::acl::Pattern;
use model::binding::{Binding, Clusters, RESOURCE_ROLES, Target};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rest::{Rest, Result};

const AT_ONCE: usize = 8;

#[derive(Debug)]
pub struct Mds {
    pub api: Rest,
    /// The Kafka cluster's.
    pub cluster_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResourcePattern {
    resource_type: String,
    name: String,
    pattern_type: String,
}

fn path<'a>(rest: &[&'a str]) -> Vec<&'a str> {
    [&["security", "1.0"], rest].concat()
}

/// The path and the body that both bind and unbind.
fn request(binding: &Binding) -> (Vec<&str>, Value) {
    let (role, scope) =
        (["principals", &binding.principal, "roles", &binding.role], json!({"clusters": binding.clusters}));
    let Some(Target { kind, name, pattern }) = &binding.target else { return (path(&role), scope) };
    let patterns = [json!({"resourceType": kind, "name": name, "patternType": pattern.to_string().to_uppercase()})];
    (path(&[&role[..], &["bindings"]].concat()), json!({"scope": scope, "resourcePatterns": patterns}))
}

impl Mds {
    pub async fn roles(&self) -> Result<Vec<String>> {
        self.api.get(&path(&["roleNames"])).await
    }

    /// Those of its groups too.
    pub async fn roles_of(&self, clusters: &Clusters, principal: &str) -> Result<Vec<String>> {
        self.api.post(&path(&["lookup", "principals", principal, "roleNames"]), &json!({"clusters": clusters})).await
    }

    /// Every binding of these roles in one scope, or one principal's.
    pub async fn bindings(&self, clusters: &Clusters, roles: &[String], of: Option<&str>) -> Result<BTreeSet<Binding>> {
        let (scope, mut held) = (json!({"clusters": clusters}), Vec::new());
        for role in roles {
            let mut holders: Vec<String> = self.api.post(&path(&["lookup", "role", role]), &scope).await?;
            holders.retain(|holder| of.is_none_or(|only| only == holder));
            let whole = |principal| Binding { principal, role: role.clone(), clusters: clusters.clone(), target: None };
            held.extend(holders.into_iter().map(whole));
        }
        let reads: Vec<_> = held.into_iter().map(|holding| self.spelled_out(holding)).collect();
        let each: Vec<Vec<Binding>> = stream::iter(reads).buffer_unordered(AT_ONCE).try_collect().await?;
        Ok(each.into_iter().flatten().collect())
    }

    /// A role's binding to each of the resources that it is held on.
    async fn spelled_out(&self, holding: Binding) -> Result<Vec<Binding>> {
        if !RESOURCE_ROLES.contains(&holding.role.as_str()) {
            return Ok(vec![holding]);
        }
        let (role, scope) = request(&holding);
        let patterns: Vec<ResourcePattern> = self.api.post(&[&role[..], &["resources"]].concat(), &scope).await?;
        let bound = |found: ResourcePattern| {
            let pattern = if found.pattern_type == "PREFIXED" { Pattern::Prefixed } else { Pattern::Literal };
            Binding { target: Some(Target { kind: found.resource_type, name: found.name, pattern }), ..holding.clone() }
        };
        Ok(patterns.into_iter().map(bound).collect())
    }

    pub async fn bind(&self, binding: &Binding) -> Result<()> {
        let (path, body) = request(binding);
        self.api.post::<Value>(&path, &body).await.map(drop)
    }

    pub async fn unbind(&self, binding: &Binding) -> Result<()> {
        let (path, body) = request(binding);
        self.api.send(reqwest::Method::DELETE, self.api.url(&path, &[]), Some(&body)).await.map(drop)
    }
}
