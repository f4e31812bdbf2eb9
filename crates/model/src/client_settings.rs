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
    /// PLAIN with an API key, in place of SCRAM with the user's own name.
    pub is_api_key: bool,
    /// It signs in through AWS IAM.
    pub is_iam: bool,
    /// Clients must trust an authority of the platform's own.
    pub has_ca: bool,
    pub topic: &'a str,
    pub role: Role,
    pub group: Option<&'a str>,
    pub transactional_id: Option<&'a str>,
}

impl ClientSettings<'_> {
    fn pairs(&self, credentials: impl Fn(&str) -> Vec<(&'static str, String)>) -> Vec<(&'static str, String)> {
        let mut pairs =
            vec![("bootstrap.servers", self.bootstrap_servers.into()), ("security.protocol", self.protocol.clone())];
        if let Some(user) = self.user {
            let (mechanism, user) = if self.is_api_key { ("PLAIN", "YOUR_API_KEY") } else { ("SCRAM-SHA-512", user) };
            pairs.push(("sasl.mechanism", mechanism.into()));
            pairs.extend(credentials(user));
        }
        if self.is_iam {
            pairs.push(("sasl.mechanism", "OAUTHBEARER".into()));
        }
        if self.role == Role::Producer {
            pairs.push(("enable.idempotence", "true".into()));
        }
        pairs.extend(self.group.map(|group| ("group.id", group.into())));
        pairs.extend(self.transactional_id.map(|id| ("transactional.id", id.into())));
        pairs
    }

    fn native_pairs(&self) -> Vec<(&'static str, String)> {
        let mut pairs = self.pairs(|user| vec![("sasl.username", user.into()), ("sasl.password", PASSWORD.into())]);
        pairs.extend(self.has_ca.then(|| ("ssl.ca.location", CA_FILE.into())));
        pairs
    }

    pub fn java(&self) -> String {
        let mut pairs = self.pairs(|user| {
            let user = user.replace('\\', "\\\\").replace('"', "\\\"");
            let class = if self.is_api_key { "plain.PlainLoginModule" } else { "scram.ScramLoginModule" };
            let module = format!("org.apache.kafka.common.security.{class}");
            vec![("sasl.jaas.config", format!("{module} required username=\"{user}\" password=\"{PASSWORD}\";"))]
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
        pairs.iter().map(|(key, value)| format!("{key}={}\n", property(value))).collect()
    }

    pub fn librdkafka(&self) -> String {
        self.native_pairs().iter().map(|(key, value)| format!("{key}={value}\n")).collect()
    }

    pub fn kcat(&self) -> String {
        let mut lines = vec![format!("kcat -b {}", shell_word(self.bootstrap_servers))];
        let options =
            self.native_pairs().into_iter().filter(|(key, _)| !["bootstrap.servers", "group.id"].contains(key));
        lines.extend(options.map(|(key, value)| format!("-X {}", shell_word(&format!("{key}={value}")))));
        // A consumer stays out of the group, so that a quick look takes no messages from the application.
        let mode = if self.role == Role::Producer { "-P" } else { "-C" };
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
            role: Role::Producer,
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
