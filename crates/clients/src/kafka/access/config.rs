//! How to reach the service that keeps a cluster's users or rights.

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use super::Access;
use crate::hosted::aiven::{self, Aiven};
use crate::hosted::cloud::{self, Cloud};
use crate::hosted::mds::Mds;
use crate::hosted::msk::Msk;
use crate::kafka::{Connection, Pem};
use crate::rest::{Login, Rest, Retries};

model::word_enum! {
    Provider { ConfluentCloud, Mds, Aiven, Msk }
}

/// docs/hosted-kafka.md says which keys each provider takes.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccessConfig {
    pub provider: Provider,
    url: Option<String>,
    ca: Option<Pem>,
    cluster_id: Option<String>,
    api_key: Option<String>,
    api_secret: Option<SecretString>,
    rest_url: Option<String>,
    cluster_api_key: Option<String>,
    cluster_api_secret: Option<SecretString>,
    username: Option<String>,
    password: Option<SecretString>,
    project: Option<String>,
    service: Option<String>,
    token: Option<SecretString>,
    /// By default, whether the cluster has a schema registry.
    #[serde(default, deserialize_with = "model::scalar::optional")]
    pub registry_rights: Option<bool>,
    cluster_arn: Option<String>,
    kms_key: Option<String>,
    secrets_url: Option<String>,
    #[serde(skip)]
    pub retries: Option<Retries>,
}

impl AccessConfig {
    fn need<T: Clone>(&self, key: &str, value: Option<&T>) -> Result<T, String> {
        value.cloned().ok_or_else(|| format!("the provider {} needs {key}", self.provider))
    }

    fn rest(&self, name: &'static str, key: &str, url: &str, login: Login) -> Result<Rest, String> {
        let ca = self.ca.as_ref().map(Pem::read).transpose().map_err(|why| format!("ca: {why}"))?;
        let rest = Url::parse(url).map_err(|why| why.to_string()).and_then(|url| Rest::new(name, url, login, ca));
        let mut rest = rest.map_err(|why| format!("{key}: {why}"))?;
        rest.retries = self.retries.unwrap_or(rest.retries);
        Ok(rest)
    }

    pub fn build(&self, bootstrap: &str, connection: &Connection) -> Result<Access, String> {
        let url = self.url.as_deref();
        Ok(match self.provider {
            Provider::ConfluentCloud => Access::Cloud(self.cloud(bootstrap, connection)?.into()),
            Provider::Mds => {
                let user = self.need("username", self.username.as_ref())?;
                let login = Login::Basic(user, self.need("password", self.password.as_ref())?);
                let api = self.rest("The metadata service", "url", self.need("url", url.as_ref())?, login)?;
                Access::Mds(Mds { api, cluster_id: self.need("cluster_id", self.cluster_id.as_ref())? }.into())
            }
            Provider::Aiven => {
                let login = Login::Bearer(self.need("token", self.token.as_ref())?);
                let api = self.rest("Aiven", "url", url.unwrap_or(aiven::URL), login)?;
                let project = self.need("project", self.project.as_ref())?;
                let (service, grants_subjects) =
                    (self.need("service", self.service.as_ref())?, self.registry_rights == Some(true));
                Access::Aiven(Aiven { api, project, service, grants_subjects }.into())
            }
            Provider::Msk => Access::Msk(self.msk(connection)?.into()),
        })
    }

    /// AWS's APIs take the credentials that the brokers take, if those are IAM's.
    fn msk(&self, connection: &Connection) -> Result<Msk, String> {
        let cluster_arn = self.need("cluster_arn", self.cluster_arn.as_ref())?;
        let form = "cluster_arn is of the form arn:aws:kafka:REGION:ACCOUNT:cluster/NAME/ID";
        let (region, iam) =
            (model::iam::region_and_name(&cluster_arn).ok_or(form)?.0, connection.iam.clone().unwrap_or_default());
        let rest = |name, key, url: &Option<String>, service| {
            let usual = format!(
                "https://{service}.{region}.amazonaws.com{}",
                if region.starts_with("cn-") { ".cn" } else { "" }
            );
            self.rest(name, key, url.as_ref().unwrap_or(&usual), Login::Aws(iam.signer(service, region)))
        };
        let (api, secrets) = (
            rest("MSK", "url", &self.url, "kafka")?,
            rest("Secrets Manager", "secrets_url", &self.secrets_url, "secretsmanager")?,
        );
        Ok(Msk { api, secrets, cluster_arn, kms_key: self.kms_key.clone() })
    }

    /// The cluster's REST endpoint is on its bootstrap host, and takes the key that the brokers take.
    fn cloud(&self, bootstrap: &str, connection: &Connection) -> Result<Cloud, String> {
        let key = self.need("api_key", self.api_key.as_ref())?;
        let login = Login::Basic(key, self.need("api_secret", self.api_secret.as_ref())?);
        let api = self.rest("Confluent Cloud", "url", self.url.as_deref().unwrap_or(cloud::URL), login)?;
        let key = self.need("cluster_api_key", self.cluster_api_key.as_ref().or(connection.username.as_ref()))?;
        let secret = self.cluster_api_secret.as_ref().or(connection.password.as_ref());
        let login = Login::Basic(key, self.need("cluster_api_secret", secret)?);
        let address = bootstrap.split_once("://").map_or(bootstrap, |(_, address)| address);
        let usual = format!("https://{}", address.split([':', ',']).next().unwrap_or_default());
        let cluster = self.rest("Confluent Cloud", "rest_url", self.rest_url.as_ref().unwrap_or(&usual), login)?;
        Ok(Cloud { api, cluster, cluster_id: self.need("cluster_id", self.cluster_id.as_ref())? })
    }
}
