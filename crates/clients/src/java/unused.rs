//! Names every security property that is set and has no effect, so that none is ignored in silence.

use super::{HANDLERS, IAM_OPTIONS, JAAS_FILE, Settings, stores};
use crate::kafka::{Connection, Mechanism};

const FAMILIES: [&str; 10] = [
    "security.",
    "sasl.",
    "ssl.",
    "enable.ssl.",
    "enable.sasl.",
    "config.providers",
    "basic.auth.",
    "bearer.auth.",
    "java.security.auth.",
    "javax.net.ssl.",
];
const REGISTRY: &str = "schema.registry.";
const REGISTRY_LOGIN: [&str; 3] = ["basic.auth.user.info", "basic.auth.credentials.source", "bearer.auth.token"];
const ANY_LOGIN: [&str; 3] = ["sasl.mechanism", "sasl.mechanisms", "sasl.jaas.config"];
const PASSWORD_LOGIN: [&str; 2] = ["sasl.username", "sasl.password"];
const OAUTH_LOGIN: [&str; 6] = [
    "sasl.oauthbearer.token.endpoint.url",
    "sasl.oauthbearer.scope",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.client.credentials.client.id",
    "sasl.oauthbearer.client.credentials.client.secret",
];

/// Whether a value asks for just what is done anyway.
fn is_met(key: &str, value: &str) -> bool {
    match key {
        "enable.ssl.certificate.verification" => value.eq_ignore_ascii_case("true"),
        "topology.builder.mds.allow.insecure" => value.eq_ignore_ascii_case("false"),
        "sasl.oauthbearer.method" => value.eq_ignore_ascii_case("oidc"),
        "sasl.login.callback.handler.class" => value.ends_with(".OAuthBearerLoginCallbackHandler"),
        "bearer.auth.credentials.source" => value == "STATIC_TOKEN",
        "ssl.protocol" => ["TLS", "TLSv1.2", "TLSv1.3"].contains(&value),
        // A store's content says what type it is.
        _ => ["security.protocol", "ssl.truststore.type", "ssl.keystore.type"].contains(&key),
    }
}

impl Settings<'_> {
    fn is_used(&self, key: &str, connection: &Connection) -> bool {
        let has_own_login = self.get("sasl.jaas.config").or(self.get("sasl.username")).is_some();
        let of_login = match connection.mechanism {
            None => false,
            Some(_) if ANY_LOGIN.contains(&key) => true,
            Some(_) if key == JAAS_FILE => !has_own_login,
            Some(_) if connection.iam.is_some() => HANDLERS.contains(&key),
            Some(Mechanism::OAuthBearer) => OAUTH_LOGIN.contains(&key),
            Some(_) => PASSWORD_LOGIN.contains(&key),
        };
        let of_tls = key == "ssl.endpoint.identification.algorithm" || stores::is_identity(self, key);
        let has_services = self.0.0.values().any(|value| value.contains("https://"));
        let of_trust = (connection.protocol.has_tls() || has_services) && stores::is_trust(self, key);
        let own = key.strip_prefix(REGISTRY);
        let of_registry = REGISTRY_LOGIN.contains(&own.unwrap_or(key))
            || own.is_some_and(|key| {
                [stores::is_trust, stores::is_identity].iter().any(|reads| reads(&self.under(REGISTRY), key))
            });
        of_login || (connection.protocol.has_tls() && of_tls) || of_trust || of_registry
    }

    /// A sentence for each. None holds a value.
    pub fn unused(&self, connection: &Connection) -> Vec<String> {
        let protocol = connection.protocol;
        let say = |key: &String| {
            let plain = key.strip_prefix(REGISTRY).unwrap_or(key);
            let is_security =
                FAMILIES.iter().any(|family| plain.starts_with(family)) || key.ends_with(".allow.insecure");
            if !is_security || is_met(plain, self.get(key)?) || self.is_used(key, connection) {
                return None;
            }
            let is_off = (!protocol.has_sasl() && (key.starts_with("sasl.") || key == JAAS_FILE))
                || (!protocol.has_tls() && key.starts_with("ssl."));
            let why = match key.as_str() {
                _ if is_off => format!("security.protocol is {protocol}"),
                "enable.ssl.certificate.verification" => "certificates are always checked".into(),
                _ => "it is not supported, or another property takes its place".into(),
            };
            // A line that lost its `=` is one long key, with the secret in it.
            let name = key.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next()?;
            Some(format!("The property {name} has no effect: {why}."))
        };
        let mut all: Vec<String> = self.0.0.keys().filter_map(say).collect();
        let login = connection.mechanism.and_then(|_| self.login().ok()).unwrap_or_default();
        let read = ["username", "password", "clientId", "clientSecret", "scope", "audience", "serviceName"];
        let options = login
            .options()
            .filter(|option| !read.contains(option) && (connection.iam.is_none() || !IAM_OPTIONS.contains(option)));
        all.extend(options.map(|option| format!("The login's option {option} has no effect: it is not supported.")));
        all
    }
}

#[cfg(test)]
mod tests {
    use formats::java::Properties;

    use super::*;

    fn unused(text: &str) -> Vec<String> {
        let pairs = text.lines().filter_map(|line| line.trim().split_once('='));
        let properties = Properties(pairs.map(|(key, value)| (key.into(), value.into())).collect());
        Settings(&properties).unused(&Settings(&properties).connection().unwrap())
    }

    #[test]
    fn each_security_property_without_an_effect_is_named_and_no_other() {
        let ordinary = "security.protocol=SASL_SSL\nsasl.mechanisms=PLAIN\nssl.truststore.type=JKS\nacks=all
            sasl.jaas.config=M required username=a password=b;\nbasic.auth.user.info=a:b\nssl.protocol=TLSv1.2";
        assert_eq!(unused(ordinary), [""; 0]);
        for (more, words) in [
            ("ssl.cipher.suites=hunter2", "ssl.cipher.suites has no effect"),
            ("ssl.truststore.locaton=hunter2", "ssl.truststore.locaton has no effect"),
            ("enable.ssl.certificate.verification=false", "always checked"),
            ("schema.registry.ssl.cipher.suites=hunter2", "schema.registry.ssl.cipher.suites"),
            ("java.security.auth.login.config=hunter2", "takes its place"),
            ("sasl.jaas.config=M required username=a password=b tokenauth=hunter2;", "option tokenauth"),
        ] {
            let said = unused(&format!("{ordinary}\n{more}"));
            assert!(said.len() == 1 && said[0].contains(words) && !said[0].contains("hunter2"), "{said:?}");
        }
        assert_eq!(
            unused("sasl.username=a"),
            ["The property sasl.username has no effect: security.protocol is PLAINTEXT."]
        );
    }
}
