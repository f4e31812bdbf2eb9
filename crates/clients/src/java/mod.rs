//! Connects as Java client properties say. No error repeats a secret.

mod jaas;
mod jks;
mod services;
mod stores;

use anyhow::{Context, anyhow, bail};
use formats::java::Properties;

use self::jaas::Login;
use crate::kafka::{Connection, Mechanism, OAuth, Pem};

/// Properties, read as a client's settings.
pub struct Settings<'a>(pub &'a Properties);

impl std::ops::Deref for Settings<'_> {
    type Target = Properties;

    fn deref(&self) -> &Properties {
        self.0
    }
}

impl Settings<'_> {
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
            let check = self.0.0.get("ssl.endpoint.identification.algorithm");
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
    use formats::files::{File, Memory};
    use secrecy::ExposeSecret;

    use super::*;

    fn connection(text: &str) -> anyhow::Result<Connection> {
        let file = File { name: "client.properties".into(), text: text.into() };
        Settings(&Properties::read(&Memory(&[file]), "client.properties".as_ref())?).connection()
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
