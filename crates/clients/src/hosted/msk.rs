//! The SCRAM users of an MSK cluster. Each is a secret in Secrets Manager that is associated with the cluster.

use std::collections::BTreeMap;

use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rest::{Rest, RestError, Result, found};

#[derive(Debug)]
pub struct Msk {
    pub api: Rest,
    pub secrets: Rest,
    pub cluster_arn: String,
    /// Without one, no secret can be made.
    pub kms_key: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    secret_arn_list: Option<Vec<String>>,
    next_token: Option<String>,
}

impl Msk {
    fn path(&self) -> [&str; 4] {
        ["v1", "clusters", &self.cluster_arn, "scram-secrets"]
    }

    /// An account has one list of secrets for all its clusters, so the name says which. No cluster's name has a `_`.
    fn secret_name(&self, user: &str) -> String {
        format!("AmazonMSK_{}_{user}", model::iam::region_and_name(&self.cluster_arn).unwrap_or_default().1)
    }

    async fn manager(&self, action: &'static str, body: Value) -> Result<Value> {
        let mut secrets = self.secrets.clone();
        secrets.headers.insert("x-amz-target", HeaderValue::from_static(action));
        secrets.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-amz-json-1.1"));
        secrets.post(&[], &body).await
    }

    /// The users whose secrets are named as ours are, each with the secret's ARN. No secret is ever read.
    pub async fn users(&self) -> Result<BTreeMap<String, String>> {
        let (mut arns, mut token, start) = (Vec::new(), None::<String>, format!(":secret:{}", self.secret_name("")));
        loop {
            let query = Vec::from_iter(token.iter().map(|token| ("nextToken", token.as_str())));
            let page: Page =
                self.api.read(self.api.send(Method::GET, self.api.url(&self.path(), &query), None).await?)?;
            arns.extend(page.secret_arn_list.unwrap_or_default());
            token = page.next_token.filter(|next| !next.is_empty() && Some(next) != token.as_ref());
            if token.is_none() {
                // An ARN ends in a dash and six characters of its own.
                let named = |arn: &String| Some((arn.split_once(&start)?.1.rsplit_once('-')?.0.into(), arn.clone()));
                return Ok(arns.iter().filter_map(named).collect());
            }
        }
    }

    /// POST associates, and PATCH takes that back. Either can fail within a 200.
    async fn associate(&self, method: Method, arn: &str) -> Result<()> {
        let answer =
            self.api.send(method, self.api.url(&self.path(), &[]), Some(&json!({"secretArnList": [arn]}))).await?;
        let Some(failure) = answer["unprocessedScramSecrets"].get(0) else { return Ok(()) };
        let [code, why] = ["errorCode", "errorMessage"].map(|key| failure[key].as_str().unwrap_or_default());
        Err(RestError::refused(format!("MSK refuses the secret: {why} ({code})")))
    }

    pub async fn set_password(&self, user: &str, password: &SecretString) -> Result<()> {
        let (name, value) =
            (self.secret_name(user), json!({"username": user, "password": password.expose_secret()}).to_string());
        let (token, key) = (uuid::Uuid::now_v7(), &self.kms_key);
        let new = json!({"Name": name, "KmsKeyId": key, "SecretString": value, "ClientRequestToken": token});
        let secret = match self.manager("secretsmanager.CreateSecret", new).await {
            Err(error) if error.status == Some(409) => {
                let next = json!({"SecretId": name, "SecretString": value, "ClientRequestToken": token});
                self.manager("secretsmanager.PutSecretValue", next).await?
            }
            other => other?,
        };
        let arn: String = self.secrets.read(secret["ARN"].clone())?;
        if self.users().await?.get(user) == Some(&arn) { Ok(()) } else { self.associate(Method::POST, &arn).await }
    }

    /// The secret goes at once, or it would hold its name for 30 days.
    pub async fn delete_user(&self, user: &str) -> Result<()> {
        if let Some(arn) = self.users().await?.get(user) {
            self.associate(Method::PATCH, arn).await?;
        }
        let body = json!({"SecretId": self.secret_name(user), "ForceDeleteWithoutRecovery": true});
        found(self.manager("secretsmanager.DeleteSecret", body).await).map(drop)
    }
}
