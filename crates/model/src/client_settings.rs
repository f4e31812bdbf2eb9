//! Ready settings for a Kafka client, in the formats that clients read.

use super::grant::Role;

/// Stands where the password goes, since the portal doesn't keep it.
const PASSWORD: &str = "YOUR_PASSWORD";
pub const CA_FILE: &str = "ca.pem";
pub const IAM_HANDLER: &str = "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler";

pub const HANDLERS: [&str; 2] = ["sasl.login.callback.handler.class", "sasl.client.callback.handler.class"];

pub struct ClientSettings<'a> {
    pub bootstrap_servers: &'a str,
    /// As Kafka spells it: `SASL_SSL`.
    pub protocol: String,
    /// `None` for a principal that signs in some other way.
    pub user: Option<&'a str>,
    /// The name to sign in with and its password, just after that was made.
    pub secret: Option<(&'a str, &'a str)>,
    /// PLAIN with an API key, in place of SCRAM with the user's own name.
    pub is_api_key: bool,
    /// It signs in through AWS IAM.
    pub is_iam: bool,
    /// Clients must trust an authority of the platform's own.
    pub has_ca: bool,
    pub registry: Option<&'a str>,
    /// The registry takes the Kafka user's own name and password.
    pub registry_login: bool,
    /// The registry's authority is in the same file.
    pub registry_has_ca: bool,
    pub topic: &'a str,
    /// `None` for a client that both produces and consumes.
    pub role: Option<Role>,
    /// Of a Kafka Streams application.
    pub application_id: Option<&'a str>,
    pub group: Option<&'a str>,
    pub transactional_id: Option<&'a str>,
}

impl ClientSettings<'_> {
    fn login(&self) -> Option<(&str, &str)> {
        self.secret.or(self.user.map(|user| (if self.is_api_key { "YOUR_API_KEY" } else { user }, PASSWORD)))
    }

    fn registry_user_info(&self) -> Option<String> {
        self.login()
            .filter(|_| self.registry_login && self.registry.is_some())
            .map(|(user, password)| format!("{user}:{password}"))
    }

    fn pairs(&self, credentials: impl Fn(&str, &str) -> Vec<(&'static str, String)>) -> Vec<(&'static str, String)> {
        let mut pairs =
            vec![("bootstrap.servers", self.bootstrap_servers.into()), ("security.protocol", self.protocol.clone())];
        if let Some((user, password)) = self.login() {
            pairs.push(("sasl.mechanism", if self.is_api_key { "PLAIN" } else { "SCRAM-SHA-512" }.into()));
            pairs.extend(credentials(user, password));
        }
        if self.is_iam {
            pairs.push(("sasl.mechanism", "OAUTHBEARER".into()));
        }
        if self.role == Some(Role::Producer) {
            pairs.push(("enable.idempotence", "true".into()));
        }
        pairs.extend(self.group.map(|group| ("group.id", group.into())));
        pairs.extend(self.transactional_id.map(|id| ("transactional.id", id.into())));
        pairs
    }

    fn native_pairs(&self) -> Vec<(&'static str, String)> {
        let mut pairs =
            self.pairs(|user, password| vec![("sasl.username", user.into()), ("sasl.password", password.into())]);
        pairs.extend(self.has_ca.then(|| ("ssl.ca.location", CA_FILE.into())));
        pairs
    }

    fn java_pairs(&self) -> Vec<(&'static str, String)> {
        let mut pairs = self.pairs(|user, password| {
            let [user, password] = [user, password].map(|text| text.replace('\\', "\\\\").replace('"', "\\\""));
            let class = if self.is_api_key { "plain.PlainLoginModule" } else { "scram.ScramLoginModule" };
            let module = format!("org.apache.kafka.common.security.{class}");
            vec![("sasl.jaas.config", format!("{module} required username=\"{user}\" password=\"{password}\";"))]
        });
        if self.is_iam {
            pairs.push((
                "sasl.jaas.config",
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;".into(),
            ));
            pairs.extend(HANDLERS.map(|key| (key, IAM_HANDLER.into())));
        }
        if self.has_ca {
            pairs.extend([("ssl.truststore.type", "PEM".into()), ("ssl.truststore.location", CA_FILE.into())]);
        }
        pairs.extend(self.application_id.map(|id| ("application.id", id.into())));
        pairs.extend(self.registry.map(|url| ("schema.registry.url", url.into())));
        if self.registry_has_ca {
            pairs.extend([
                ("schema.registry.ssl.truststore.type", "PEM".into()),
                ("schema.registry.ssl.truststore.location", CA_FILE.into()),
            ]);
        }
        if let Some(login) = self.registry_user_info() {
            pairs.extend([("basic.auth.credentials.source", "USER_INFO".into()), ("basic.auth.user.info", login)]);
        }
        pairs
    }

    pub fn java(&self) -> String {
        self.java_pairs().iter().map(|(key, value)| format!("{key}={}\n", property(value))).collect()
    }

    /// For `application.properties`.
    pub fn spring(&self) -> String {
        let line = |(key, value): &(&str, String)| {
            let key = match *key {
                "bootstrap.servers" => "bootstrap-servers".into(),
                "group.id" => "consumer.group-id".into(),
                "application.id" => "streams.application-id".into(),
                key => format!("properties[{key}]"),
            };
            format!("spring.kafka.{key}={}\n", property(value))
        };
        self.java_pairs().iter().map(line).collect()
    }

    /// librdkafka's settings as variables, such as `KAFKA_BOOTSTRAP_SERVERS`.
    fn variables(&self) -> Vec<(String, String)> {
        let own = self.native_pairs().into_iter().chain(self.application_id.map(|id| ("application.id", id.into())));
        let mut all =
            Vec::from_iter(own.map(|(key, value)| (format!("KAFKA_{}", key.to_uppercase().replace('.', "_")), value)));
        all.extend(self.registry.map(|url| ("SCHEMA_REGISTRY_URL".into(), url.into())));
        all.extend(self.registry_user_info().map(|login| ("SCHEMA_REGISTRY_BASIC_AUTH_USER_INFO".into(), login)));
        all
    }

    pub fn env(&self) -> String {
        self.variables().iter().map(|(name, value)| format!("{name}={}\n", shell_word(value))).collect()
    }

    /// A Kubernetes Secret with the variables, the Java properties and the authority.
    pub fn kubernetes(&self, name: &str, ca: Option<&str>) -> String {
        let name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let files =
            [("client.properties".into(), self.java())].into_iter().chain(ca.map(|pem| (CA_FILE.into(), pem.into())));
        // What JSON calls a string, YAML does too.
        let entries = self
            .variables()
            .into_iter()
            .chain(files)
            .map(|(key, value)| format!("  {key}: {}\n", serde_json::Value::from(value)));
        let head = format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {:.200}-kafka\n", name.trim_matches('-'));
        format!("{head}type: Opaque\nstringData:\n{}", String::from_iter(entries))
    }

    pub fn librdkafka(&self) -> String {
        let registry = self.registry.map(|url| format!("# The schema registry's client is set up apart, with {url}\n"));
        self.native_pairs().iter().map(|(key, value)| format!("{key}={value}\n")).chain(registry).collect()
    }

    pub fn kcat(&self) -> String {
        let mut lines = vec![format!("kcat -b {}", shell_word(self.bootstrap_servers))];
        let options =
            self.native_pairs().into_iter().filter(|(key, _)| !["bootstrap.servers", "group.id"].contains(key));
        lines.extend(options.map(|(key, value)| format!("-X {}", shell_word(&format!("{key}={value}")))));
        // A consumer stays out of the group, so that a quick look takes no messages from the application.
        let mode = if self.role == Some(Role::Producer) { "-P" } else { "-C" };
        lines.push(format!("{mode} -t {}", shell_word(self.topic)));
        lines.join(" \\\n  ") + "\n"
    }
}

/// Java reads a properties file as Latin-1, with backslash escapes.
fn property(value: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(b'\\') => "\\\\".into(),
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    value.encode_utf16().map(escape).collect()
}

fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "._-=:,/".contains(c)) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', "'\\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_escapes_in_its_own_way() {
        let settings = ClientSettings {
            bootstrap_servers: "a:9092,b:9092",
            protocol: "SASL_SSL".into(),
            is_api_key: false,
            is_iam: false,
            has_ca: false,
            user: Some("a\"b"),
            topic: "orders",
            role: Some(Role::Producer),
            secret: None,
            registry: None,
            registry_login: false,
            registry_has_ca: false,
            application_id: None,
            group: None,
            transactional_id: Some("dc\\1 it's å"),
        };
        assert!(settings.java().contains(r#"username="a\\"b""#));
        assert!(settings.java().contains(r"transactional.id=dc\\1 it's \u00e5"));
        assert!(settings.librdkafka().contains("transactional.id=dc\\1 it's å\n"));
        assert!(settings.kcat().contains(r"-X 'transactional.id=dc\1 it'\''s å'"));
        assert!(settings.kcat().ends_with("-P -t orders\n"));
    }
}
