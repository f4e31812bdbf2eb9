//! Works out whom the broker takes the caller for. Kafka has no call that says so.

use std::collections::BTreeSet;

use clients::kafka::Kafka;
use model::names::user_name;
use openssl::nid::Nid;
use openssl::x509::{X509, X509NameEntryRef};

/// Every name that a broker commonly derives from these credentials, in lower case.
pub async fn names(kafka: &Kafka) -> anyhow::Result<BTreeSet<String>> {
    let connection = kafka.connection();
    let mut names = Vec::from_iter(connection.username.clone());
    names.extend(kafka.own_principal().await?.map(|principal| user_name(&principal).into()));
    if let Some(oauth) = &connection.oauth {
        names.push(oauth.client_id.clone());
        names.extend(token_names(&oauth.fetch().await?.access_token).unwrap_or_default());
    }
    if let Some(certificate) = connection.certificate.as_ref().filter(|_| names.is_empty()) {
        names = certificate_names(&X509::from_pem(certificate.read()?.as_bytes())?);
    }
    if names.is_empty() {
        names.push("ANONYMOUS".into());
    }
    Ok(names.iter().map(|name| name.to_lowercase()).collect())
}

fn token_names(token: &str) -> Option<Vec<String>> {
    let claims = crate::auth::oidc::payload(token).ok()?;
    let named = ["sub", "preferred_username", "azp", "client_id", "appid", "oid"].iter();
    Some(named.filter_map(|claim| claims.get(claim)?.as_str()).map(String::from).collect())
}

/// The subject as Java prints it, and its common name, to which mapping rules often reduce it.
fn certificate_names(certificate: &X509) -> Vec<String> {
    let value = |entry: &X509NameEntryRef| String::from_utf8_lossy(entry.data().as_slice()).into_owned();
    let part = |entry: &X509NameEntryRef| {
        let (kind, text) = (entry.object().nid(), value(entry));
        if kind == Nid::PKCS9_EMAILADDRESS {
            return format!("1.2.840.113549.1.9.1=#16{:02x}{}", text.len(), hex::encode(&text));
        }
        let escape = |c: char| if ",=+<>#;\"\\".contains(c) { format!("\\{c}") } else { c.into() };
        format!("{}={}", kind.short_name().unwrap_or_default(), text.chars().map(escape).collect::<String>())
    };
    let mut parts: Vec<String> = certificate.subject_name().entries().map(part).collect();
    parts.reverse();
    certificate.subject_name().entries_by_nid(Nid::COMMONNAME).map(value).chain([parts.join(",")]).collect()
}
