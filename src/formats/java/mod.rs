//! Java client properties, as Kafka's own tools take them. No error repeats a secret.

mod jaas;
mod jks;
mod services;
mod stores;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, anyhow, bail};
use java_properties::PropertiesIter;
use regex::{Captures, Regex};

use self::jaas::Login;
use super::files;
use crate::kafka::{Connection, Mechanism, OAuth, Pem};

#[derive(Default)]
pub struct Properties(pub BTreeMap<String, String>);

/// Java escapes a character such as an emoji in two halves, and the parser takes each half for a character.
fn join_surrogates(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})|\\.").expect("a valid pattern")
    });
    let joined = |found: &Captures| {
        let half = |n| u16::from_str_radix(found.get(n)?.as_str(), 16).ok();
        half(1).zip(half(2)).map_or(found[0].to_string(), |(high, low)| String::from_utf16_lossy(&[high, low]))
    };
    ESCAPE.replace_all(text, joined).into()
}

impl Properties {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = files::bytes(path, files::MAX_BYTES)?;
        // Java's own encoding is Latin-1, but editors save UTF-8.
        let encoding = if str::from_utf8(&bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
        let mut values = BTreeMap::new();
        let text = join_surrogates(&encoding.decode(&bytes).0);
        let read = PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8).read_into(|key, value| {
            values.insert(key, value);
        });
        let line = |error: java_properties::PropertiesError| error.line_number().unwrap_or(1);
        read.map_err(|error| anyhow!("{}:{}: this line is not a Java property", path.display(), line(error)))?;
        Ok(Self(values))
    }

    /// Kafka trims every value, passwords too.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn connection(&self) -> anyhow::Result<Connection> {
        let protocol = self.get("security.protocol").unwrap_or("PLAINTEXT").parse();
        let protocol =
            protocol.map_err(|_| anyhow!("security.protocol is PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"))?;
        let mut connection = Connection { protocol, ..Connection::default() };
        if connection.protocol.has_sasl() {
            self.add_login(&mut connection)?;
        }
        if connection.protocol.has_tls() {
            let pem = |text: String| Pem(text.into());
            connection.ca = stores::authorities(self)?.map(pem);
            (connection.certificate, connection.key) =
                stores::identity(self)?.map(|(chain, key)| (pem(chain), pem(key))).unzip();
            let check = self.0.get("ssl.endpoint.identification.algorithm");
            connection.skip_host_check = check.is_some_and(|algorithm| algorithm.trim().is_empty());
        }
        connection.check().map_err(anyhow::Error::msg)?;
        Ok(connection)
    }

    fn add_login(&self, connection: &mut Connection) -> anyhow::Result<()> {
        let Some(Ok(mechanism)) = self.get("sasl.mechanism").map(str::parse) else {
            bail!("set sasl.mechanism to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER. No other is supported.");
        };
        connection.mechanism = Some(mechanism);
        let login = self.get("sasl.jaas.config").map(Login::parse).transpose()?.unwrap_or_default();
        // Each setting is an option of the login module, or a property of its own.
        let find = |option: &str, key: &str| self.get(key).or(login.option(option)).map(String::from);
        let need =
            |option: &str, key: &str| find(option, key).with_context(|| format!("sasl.jaas.config has no {option}"));
        if mechanism != Mechanism::OAuthBearer {
            connection.username = Some(need("username", "sasl.username")?);
            connection.password = Some(need("password", "sasl.password")?.into());
            return Ok(());
        }
        let url = self.get("sasl.oauthbearer.token.endpoint.url").and_then(|url| url::Url::parse(url).ok());
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
        connection.oauth = Some(OAuth {
            token_url: url.context("OAUTHBEARER needs an http(s) URL in sasl.oauthbearer.token.endpoint.url")?,
            client_id: need("clientId", "sasl.oauthbearer.client.credentials.client.id")?,
            client_secret: need("clientSecret", "sasl.oauthbearer.client.credentials.client.secret")?.into(),
            scope: find("scope", "sasl.oauthbearer.scope"),
            audience: login.option("audience").map(String::from),
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn connection(text: &str) -> anyhow::Result<Connection> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Properties::read(file.path())?.connection()
    }

    #[test]
    fn reads_a_login_over_several_windows_lines() {
        let read = connection(
            "\u{feff}security.protocol = sasl_ssl \r\n! note\r\nsasl.mechanism: PLAIN\r\n\
             ssl.endpoint.identification.algorithm=\r\n\
             sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\r\n\
             \tusername='app' \\\r\n  password = \"a;b= \\\\\"é\";\r\n",
        )
        .unwrap();
        assert_eq!(read.username.as_deref(), Some("app"));
        assert_eq!(read.password.unwrap().expose_secret(), "a;b= \"é");
        assert!(read.skip_host_check && read.protocol.has_tls());
    }

    #[test]
    fn reads_client_credentials() {
        let read = connection(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n\
             sasl.oauthbearer.token.endpoint.url=https://id.example.com/token\n\
             sasl.jaas.config=a.OAuthBearerLoginModule required clientId=ci clientSecret=\"s\" scope=\"kafka\";",
        );
        let oauth = read.unwrap().oauth.unwrap();
        assert_eq!((&*oauth.client_id, oauth.client_secret.expose_secret()), ("ci", "s"));
        assert_eq!(oauth.scope.as_deref(), Some("kafka"));
    }

    #[test]
    fn no_error_repeats_a_secret() {
        for rest in [
            "sasl.jaas.config=M required username=\"a\" password=\"hunter2;",
            "sasl.jaas.config=M required username=\"a\" hunter2;",
            "sasl.jaas.config=M required password=\"hunter2\";",
            "sasl.jaas.config=hunter2\\u12",
            "sasl.mechanism=hunter2",
            "security.protocol=SSL\nssl.keystore.key=hunter2\nssl.keystore.certificate.chain=hunter2",
        ] {
            let error = connection(&format!("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n{rest}")).unwrap_err();
            assert!(!format!("{error:#}").contains("hunter2"), "{error:#}");
        }
    }
}
