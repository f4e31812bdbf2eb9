//! Confluent Cloud's service accounts, API keys and ACLs, with accounts known by name and not by id.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::{Acl, Operation, Pattern, Permission, Resource, Rule};
use model::names::user_name;
use reqwest::Method;
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::rest::{Rest, RestError, Result, found};

pub const URL: &str = "https://api.confluent.cloud";
const ACCOUNTS: [&str; 3] = ["iam", "v2", "service-accounts"];
const KEYS: [&str; 3] = ["iam", "v2", "api-keys"];
/// For how long a key outlives the reset that replaces it.
pub const OVERLAP: time::Duration = time::Duration::minutes(5);
/// A key's description holds its end, so no restart forgets that.
const ENDS: &str = "Replaced. Topicdesk deletes this key after ";

#[derive(Debug)]
pub struct Cloud {
    /// The organisation's API, with a Cloud key.
    pub api: Rest,
    /// The cluster's REST endpoint, with a key of that cluster.
    pub cluster: Rest,
    pub cluster_id: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Account {
    pub id: String,
    pub display_name: String,
    pub description: Option<String>,
}

/// An organisation's service accounts.
pub struct Accounts {
    pub by_name: BTreeMap<String, Account>,
    names: BTreeMap<String, String>,
}

/// Whether a name is that of an account, a person, a pool or a group in Confluent's own terms.
pub fn is_id(name: &str) -> bool {
    ["sa-", "u-", "pool-", "group-"].iter().any(|kind| name.starts_with(kind)) || is_number(name)
}

fn is_number(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}

impl Accounts {
    fn new(mut all: Vec<Account>) -> Self {
        let ids: BTreeSet<String> = all.iter().map(|account| account.id.clone()).collect();
        // JulieOps puts `User:` before a name. An account without it has the better claim.
        all.sort_by_key(|account| !account.display_name.starts_with("User:"));
        let named = all.into_iter().map(|account| (user_name(&account.display_name).to_string(), account));
        let by_name: BTreeMap<_, _> = named.filter(|(name, _)| name != "*" && !ids.contains(name)).collect();
        Self { names: by_name.iter().map(|(name, account)| (account.id.clone(), name.clone())).collect(), by_name }
    }

    /// `User:NAME` for an account's id, and any other principal as it is.
    pub fn by_id(&self, principal: &str) -> String {
        let principal = principal.replacen("UserV2:", "User:", 1);
        self.names.get(user_name(&principal)).map_or(principal.clone(), |name| format!("User:{name}"))
    }

    /// The principal that Confluent knows. `None` if no account has this name.
    fn id_of(&self, principal: &str) -> Result<Option<String>> {
        let name = user_name(principal);
        // It would be read back under the name, and so look missing for ever.
        if let Some(known) = self.names.get(name) {
            return Err(RestError::refused(format!("{name} is the service account {known}. Use that name.")));
        }
        let as_it_is = || (name == "*" || (is_id(name) && !is_number(name))).then(|| principal.to_string());
        Ok(self.by_name.get(name).map(|account| format!("User:{}", account.id)).or_else(as_it_is))
    }
}

fn acl_fields(rule: &Rule, principal: String) -> BTreeMap<&'static str, String> {
    let upper = |word: &dyn ToString| word.to_string().to_uppercase();
    BTreeMap::from([
        ("resource_type", upper(&rule.resource)),
        ("resource_name", rule.name.clone()),
        ("pattern_type", upper(&rule.pattern)),
        ("principal", principal),
        ("host", rule.host.clone()),
        ("operation", upper(&rule.operation)),
        ("permission", upper(&rule.permission)),
    ])
}

fn read_acl(found: &Value, accounts: &Accounts) -> Option<Acl> {
    let word = |key: &str| found[key].as_str().unwrap_or_default().to_lowercase();
    let rule = Rule {
        resource: word("resource_type").parse().unwrap_or(Resource::Other),
        name: found["resource_name"].as_str()?.into(),
        pattern: word("pattern_type").parse::<Pattern>().ok()?,
        operation: word("operation").parse().unwrap_or(Operation::Other),
        permission: word("permission").parse::<Permission>().ok()?,
        host: found["host"].as_str()?.into(),
    };
    Some(rule.of(&accounts.by_id(found["principal"].as_str()?)))
}

/// Follows `metadata.next`. Only its query is taken, so the key is never sent to another host.
async fn pages<T: DeserializeOwned>(api: &Rest, path: &[&str], query: &[(&str, &str)]) -> Result<Vec<T>> {
    let (mut all, mut url, mut seen) = (Vec::new(), api.url(path, query), BTreeSet::new());
    while seen.insert(url.clone()) {
        let mut page = api.send(Method::GET, url.clone(), None).await?;
        all.extend(api.read::<Vec<T>>(page.get_mut("data").map(Value::take).unwrap_or_default())?);
        let Some(next) = page["metadata"]["next"].as_str().filter(|next| !next.is_empty()) else { return Ok(all) };
        let Ok(next) = url.join(next) else { break };
        let kept = query.iter().filter(|(key, _)| !next.query_pairs().any(|(other, _)| other == *key));
        url.query_pairs_mut().clear().extend_pairs(kept).extend_pairs(next.query_pairs());
    }
    Err(RestError { status: None, message: "Confluent Cloud's pages don't lead to an end.".into() })
}

fn end_of(key: &Value) -> Option<OffsetDateTime> {
    OffsetDateTime::parse(key["spec"]["description"].as_str()?.strip_prefix(ENDS)?, &Rfc3339).ok()
}

impl Cloud {
    pub async fn accounts(&self) -> Result<Accounts> {
        pages(&self.api, &ACCOUNTS, &[("page_size", "100")]).await.map(Accounts::new)
    }

    /// As [`Self::accounts`], and it also knows the numeric ids that the retired `ccloud` program gave.
    pub async fn accounts_for(&self, principals: &BTreeSet<&str>) -> Result<Accounts> {
        let mut accounts = self.accounts().await?;
        if principals.iter().any(|principal| is_number(user_name(principal))) {
            let old: Value = self.api.get(&["service_accounts"]).await?;
            for account in old["users"].as_array().into_iter().flatten() {
                let name = account["resource_id"].as_str().and_then(|id| accounts.names.get(id)).cloned();
                accounts.names.extend(name.map(|name| (account["id"].to_string(), name)));
            }
        }
        Ok(accounts)
    }

    /// The description of the accounts that are made for this cluster, and may be deleted with their user.
    pub fn mark(&self) -> String {
        format!("Made by Topicdesk for {}", self.cluster_id)
    }

    /// That another run has just made it is no error.
    pub async fn create_account(&self, name: &str, description: &str) -> Result<()> {
        match self.api.post::<Value>(&ACCOUNTS, &json!({"display_name": name, "description": description})).await {
            Err(error) if error.status != Some(409) => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn delete_account(&self, account: &Account) -> Result<()> {
        self.api.delete(&[&ACCOUNTS[..], &[&account.id]].concat(), None).await
    }

    /// The ids of an account's keys: for this cluster, or for anything.
    pub async fn keys(&self, account: &Account, everywhere: bool) -> Result<Vec<String>> {
        let filter = [("page_size", "100"), ("spec.owner", &account.id), ("spec.resource", &self.cluster_id)];
        let keys: Vec<Value> = pages(&self.api, &KEYS, &filter[..if everywhere { 2 } else { 3 }]).await?;
        Ok(keys.iter().filter_map(|key| key["id"].as_str()).map(String::from).collect())
    }

    /// A key for this cluster, and its secret, which Confluent shows only now.
    pub async fn create_key(&self, account: &Account) -> Result<(String, SecretString)> {
        let spec = json!({"display_name": account.display_name, "owner": {"id": account.id}, "resource": {"id": self.cluster_id}});
        let key: Value = self.api.post(&KEYS, &json!({"spec": spec})).await?;
        Ok((self.api.read(key["id"].clone())?, self.api.read(key["spec"]["secret"].clone())?))
    }

    /// An end that it has already stands.
    pub async fn end_soon(&self, id: &str) -> Result<()> {
        let path = [&KEYS[..], &[id]].concat();
        if found(self.api.get::<Value>(&path).await)?.is_none_or(|key| end_of(&key).is_some()) {
            return Ok(());
        }
        let end = (OffsetDateTime::now_utc() + OVERLAP).format(&Rfc3339).unwrap_or_default();
        let body = json!({"spec": {"description": format!("{ENDS}{end}")}});
        self.api.send(Method::PATCH, self.api.url(&path, &[]), Some(&body)).await.map(drop)
    }

    pub async fn delete_ended_keys(&self) -> Result<()> {
        let keys: Vec<Value> =
            pages(&self.api, &KEYS, &[("page_size", "100"), ("spec.resource", &self.cluster_id)]).await?;
        let ended = keys.iter().filter(|key| end_of(key).is_some_and(|end| end <= OffsetDateTime::now_utc()));
        for id in Vec::from_iter(ended.filter_map(|key| key["id"].as_str())) {
            self.delete_key(id).await?;
        }
        Ok(())
    }

    pub async fn delete_key(&self, id: &str) -> Result<()> {
        self.api.delete(&[&KEYS[..], &[id]].concat(), None).await
    }

    /// The principal that signs in with a key.
    pub async fn owner_of(&self, key: &str) -> Result<Option<String>> {
        let key: Option<Value> = found(self.api.get(&[&KEYS[..], &[key]].concat()).await)?;
        let Some(id) = key.as_ref().and_then(|key| key["spec"]["owner"]["id"].as_str()) else { return Ok(None) };
        Ok(Some(self.accounts().await?.by_id(&format!("User:{id}"))))
    }

    fn acl_path(&self) -> [&str; 5] {
        ["kafka", "v3", "clusters", &self.cluster_id, "acls"]
    }

    /// A plain listing gives accounts by numbers that nothing else uses, so those are asked for apart.
    pub async fn acls(&self) -> Result<BTreeSet<Acl>> {
        let path = self.acl_path();
        let (accounts, by_id, plain) = tokio::try_join!(
            self.accounts(),
            pages::<Value>(&self.cluster, &path, &[("principal", "UserV2:*")]),
            pages::<Value>(&self.cluster, &path, &[]),
        )?;
        let unnumbered =
            plain.iter().filter(|acl| !is_number(user_name(acl["principal"].as_str().unwrap_or_default())));
        Ok(by_id.iter().chain(unnumbered).filter_map(|acl| read_acl(acl, &accounts)).collect())
    }

    pub async fn write_acl(&self, accounts: &Accounts, acl: &Acl, add: bool) -> Result<()> {
        let Some(principal) = accounts.id_of(&acl.principal)? else {
            let why = format!("Confluent Cloud has no service account named {}.", user_name(&acl.principal));
            return if add { Err(RestError::refused(why)) } else { Ok(()) };
        };
        let fields = acl_fields(&acl.rule, principal);
        if add {
            return self.cluster.post::<Value>(&self.acl_path(), &json!(fields)).await.map(drop);
        }
        let query: Vec<(&str, &str)> = fields.iter().map(|(key, value)| (*key, value.as_str())).collect();
        self.cluster.send(Method::DELETE, self.cluster.url(&self.acl_path(), &query), None).await.map(drop)
    }
}
