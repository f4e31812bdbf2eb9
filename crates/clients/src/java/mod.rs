//! Connects as client properties say, in Java's words or in librdkafka's. No error repeats a secret.

mod jaas;
mod jks;
mod services;
mod stores;
mod table;
mod unused;

use anyhow::{Context, anyhow, bail, ensure};
use formats::java::Properties;
use model::brokers::Brokers;
use model::choice;
use model::client_settings::{HANDLERS, IAM_HANDLER};

use self::jaas::Login;
use crate::hosted::aws::Iam;
use crate::kafka::{Connection, Mechanism, OAuth, Pem, Protocol};

/// The JVM's option that names a JAAS file.
pub const JAAS_FILE: &str = "java.security.auth.login.config";

const IAM_OPTIONS: [&str; 4] = ["awsProfileName", "awsRoleArn", "awsRoleSessionName", "awsRoleExternalId"];

/// Properties, read as a client's settings.
pub struct Settings<'a>(pub &'a Properties);

impl std::ops::Deref for Settings<'_> {
    type Target = Properties;

    fn deref(&self) -> &Properties {
        self.0
    }
}

impl Settings<'_> {
    /// A setting that goes by several names. Those that are given must agree.
    fn any(&self, keys: &[&str]) -> anyhow::Result<Option<&str>> {
        let mut given = keys.iter().filter_map(|key| Some((key, self.get(key)?)));
        let Some((key, value)) = given.next() else { return Ok(None) };
        match given.find(|(_, other)| *other != value) {
            Some((other, _)) => bail!("{key} and {other} are one setting, and differ. Remove one of them."),
            None => Ok(Some(value)),
        }
    }

    pub fn brokers(&self) -> anyhow::Result<Option<Brokers>> {
        let text = self.get("bootstrap.servers").or(self.get("metadata.broker.list"));
        text.map(str::parse).transpose().map_err(|why| anyhow!("the brokers' address: {why}"))
    }

    fn protocol(&self) -> anyhow::Result<Protocol> {
        let set = self.get("security.protocol").map(choice::read).transpose();
        let set = set
            .map_err(|_| anyhow!("security.protocol is PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, with no quotes"))?;
        let settled = self.brokers()?.map_or(Ok(set), |brokers| Protocol::settle(set, &brokers));
        Ok(settled.map_err(|why| anyhow!("security.protocol: {why}"))?.unwrap_or_default())
    }

    pub fn connection(&self) -> anyhow::Result<Connection> {
        let mut connection = Connection { protocol: self.protocol()?, ..Connection::default() };
        if connection.protocol.has_sasl() {
            self.add_login(&mut connection)?;
        }
        if connection.protocol.has_tls() {
            let unchecked = "ssl.crl.location is not supported, and without it a revoked certificate would be trusted";
            ensure!(self.get("ssl.crl.location").is_none(), unchecked);
            let pem = |text: String| Pem(text.into());
            connection.ca = stores::authorities(self)?.map(pem);
            (connection.certificate, connection.key) =
                stores::identity(self)?.map(|(chain, key)| (pem(chain), pem(key))).unzip();
            let check = self.0.0.get("ssl.endpoint.identification.algorithm");
            connection.skip_host_check = check.is_some_and(|algorithm| ["", "none"].contains(&algorithm.trim()));
        }
        connection.check().map_err(anyhow::Error::msg)?;
        Ok(connection)
    }

    /// As in Java, a JAAS file counts only where the properties hold no login.
    fn login(&self) -> anyhow::Result<Login> {
        match (self.get("sasl.jaas.config"), self.get(JAAS_FILE)) {
            (Some(text), _) => Login::parse(text).context("sasl.jaas.config"),
            // `==` tells Java to read no other file.
            (None, Some(path)) if self.get("sasl.username").is_none() => {
                let path = path.trim_start_matches('=');
                Login::read(path.strip_prefix("file:").unwrap_or(path)).context(JAAS_FILE)
            }
            _ => Ok(Login::default()),
        }
    }

    fn add_login(&self, connection: &mut Connection) -> anyhow::Result<()> {
        let named = self.any(&["sasl.mechanism", "sasl.mechanisms"])?;
        if named.is_some_and(|name| name.eq_ignore_ascii_case("AWS_MSK_IAM"))
            || HANDLERS.iter().any(|key| self.get(key) == Some(IAM_HANDLER))
        {
            // MSK takes the same signature by either mechanism.
            let login = self.login()?;
            let [profile, role_arn, session_name, external_id] =
                IAM_OPTIONS.map(|option| login.option(option).map(String::from));
            connection.iam = Some(Iam { profile, role_arn, session_name, external_id, ..Iam::default() });
            connection.mechanism = Some(Mechanism::OAuthBearer);
            return Ok(());
        }
        let Some(Ok(mechanism)) = named.map(choice::read) else {
            bail!(
                "set sasl.mechanism to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM. No other is supported."
            );
        };
        connection.mechanism = Some(mechanism);
        let login = self.login()?;
        // Each setting is an option of the login module, or a property of its own.
        let find = |option: &str, keys: &[&str]| anyhow::Ok(self.any(keys)?.or(login.option(option)).map(String::from));
        let need = |option: &str, keys: &[&str]| {
            let places = "sasl.jaas.config, or in a JAAS file that KAFKA_OPTS names";
            find(option, keys)?.with_context(|| format!("set {}, or give {option} in {places}", keys[0]))
        };
        if mechanism != Mechanism::OAuthBearer {
            connection.username = Some(need("username", &["sasl.username"])?);
            connection.password = Some(need("password", &["sasl.password"])?.into());
            return Ok(());
        }
        let url = self.get("sasl.oauthbearer.token.endpoint.url").and_then(|url| url::Url::parse(url).ok());
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
        let client = |option, part| {
            let keys =
                ["client.credentials.client", "client"].map(|middle| format!("sasl.oauthbearer.{middle}.{part}"));
            need(option, &[&keys[0], &keys[1]])
        };
        connection.oauth = Some(OAuth {
            token_url: url.context("OAUTHBEARER needs an http(s) URL in sasl.oauthbearer.token.endpoint.url")?,
            client_id: client("clientId", "id")?,
            client_secret: client("clientSecret", "secret")?.into(),
            scope: find("scope", &["sasl.oauthbearer.scope"])?,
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
    fn reads_librdkafkas_words() {
        let read = connection(
            "metadata.broker.list=sasl_ssl://a:9093\nsasl.mechanisms=oauthbearer\nsasl.oauthbearer.method=oidc\n\
             sasl.oauthbearer.client.id=ci\nsasl.oauthbearer.client.secret=s\nssl.ca.location=probe\n\
             sasl.oauthbearer.token.endpoint.url=https://id.example.com/token\nssl.endpoint.identification.algorithm=none",
        )
        .unwrap();
        assert!(read.protocol == Protocol::SaslSsl && read.skip_host_check && read.ca.is_none());
        assert_eq!(read.oauth.unwrap().client_id, "ci");
    }

    #[test]
    fn what_contradicts_itself_or_would_be_less_safe_is_refused() {
        for (text, cause) in [
            (
                "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.mechanisms=OAUTHBEARER",
                "one setting, and differ",
            ),
            ("security.protocol=PLAINTEXT\nbootstrap.servers=SSL://a:1", "starts with SSL://"),
            ("security.protocol=SSL\nssl.crl.location=revoked.pem", "revoked certificate"),
            ("security.protocol=SSL\nssl.certificate.location=a.pem", "go together"),
        ] {
            assert!(format!("{:#}", connection(text).unwrap_err()).contains(cause), "{text}");
        }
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
