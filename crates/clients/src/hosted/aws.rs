//! Signs in to AWS with the usual chain of credentials: for its APIs, and for MSK's brokers.

use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, anyhow};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use percent_encoding::utf8_percent_encode;
use reqsign_aws_v4::constants::AWS_QUERY_ENCODE_SET;
use reqsign_aws_v4::{AssumeRoleCredentialProvider, Credential, DefaultCredentialProvider};
use reqsign_aws_v4::{EMPTY_STRING_SHA256, PercentEncodingMode, RequestSigner};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, HttpSend, OsEnv, hash};
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use serde::{Deserialize, Serialize};

use crate::http::Tls;

const BROKERS: &str = "kafka-cluster";
const TOKEN_SECONDS: i64 = 900;
const NO_CREDENTIALS: &str =
    "no AWS credentials were found in the variables, a profile, a web identity or the machine's role";

/// Which credentials to use. It holds no secret.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Iam {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub role_arn: Option<String>,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
    /// It keeps credentials for as long as they last.
    #[serde(skip)]
    pub(crate) for_brokers: Arc<OnceLock<Signer>>,
}

#[derive(Debug, Clone)]
pub struct Signer(reqsign_core::Signer<Credential>);

/// Each call has a client of its own, since a token may be fetched on a runtime that ends with it.
#[derive(Debug)]
struct Http;

impl HttpSend for Http {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign_core::Result<http::Response<Bytes>> {
        let sent = async {
            let answer = Tls::default().client()?.execute(request.try_into()?).await?;
            let (status, headers) = (answer.status(), answer.headers().clone());
            let mut response = http::Response::new(answer.bytes().await?);
            (*response.status_mut(), *response.headers_mut()) = (status, headers);
            Ok(response)
        };
        sent.await.map_err(|why| reqsign_core::Error::unexpected(crate::http::explain(why).to_string()))
    }
}

/// The region in the address of an MSK broker.
pub fn region_of(bootstrap: &str) -> Option<&str> {
    let (front, region) = bootstrap.split_once(".amazonaws.com")?.0.rsplit_once('.')?;
    (front.ends_with(".kafka") || front.ends_with(".kafka-serverless")).then_some(region)
}

fn query(pairs: &[(&str, &str)]) -> String {
    let pair = |(key, value): &(&str, &str)| format!("{key}={}", utf8_percent_encode(value, &AWS_QUERY_ENCODE_SET));
    Vec::from_iter(pairs.iter().map(pair)).join("&")
}

/// A presigned URL. The library presigns only as S3 wants it, with an unsigned payload, which MSK refuses.
fn presign(credential: &Credential, region: &str, now: Timestamp) -> reqsign_core::Result<String> {
    let (crypto, host, moment) =
        (RustCryptoProvider::new(), format!("kafka.{region}.amazonaws.com"), now.format_iso8601());
    let scope = [&now.format_date(), region, BROKERS, "aws4_request"].join("/");
    let (who, seconds) = (format!("{}/{scope}", credential.access_key_id), TOKEN_SECONDS.to_string());
    let mut pairs = vec![
        ("Action", "kafka-cluster:Connect"),
        ("X-Amz-Algorithm", "AWS4-HMAC-SHA256"),
        ("X-Amz-Credential", who.as_str()),
        ("X-Amz-Date", moment.as_str()),
        ("X-Amz-Expires", seconds.as_str()),
    ];
    pairs.extend(credential.session_token.as_deref().map(|token| ("X-Amz-Security-Token", token)));
    pairs.push(("X-Amz-SignedHeaders", "host"));
    let query = query(&pairs);
    let request =
        hash::hex_sha256(&crypto, format!("GET\n/\n{query}\nhost:{host}\n\nhost\n{EMPTY_STRING_SHA256}").as_bytes())?;
    let secret = format!("AWS4{}", credential.secret_access_key).into_bytes();
    let key = scope
        .split('/')
        .try_fold(secret, |key, part| hash::hmac_sha256(&crypto, &key, part.as_bytes()).map(Vec::from))?;
    let signature =
        hash::hex_hmac_sha256(&crypto, &key, format!("AWS4-HMAC-SHA256\n{moment}\n{scope}\n{request}").as_bytes())?;
    Ok(format!("https://{host}/?{query}&X-Amz-Signature={signature}&User-Agent=Topicdesk"))
}

impl Iam {
    pub fn signer(&self, service: &str, region: &str) -> Signer {
        let context = Context::new()
            .with_env(OsEnv)
            .with_http_send(Http)
            .with_file_read(reqsign_file_read_tokio::TokioFileRead)
            .with_command_execute(reqsign_command_execute_tokio::TokioCommandExecute)
            .with_crypto(RustCryptoProvider::new());
        let chain = match &self.profile {
            Some(profile) => DefaultCredentialProvider::builder().no_env().with_profile(profile).build(),
            None => DefaultCredentialProvider::new(),
        };
        let of = |service| RequestSigner::new(service, region).with_percent_encoding_mode(PercentEncodingMode::Double);
        let Some(role) = self.role_arn.clone() else {
            return Signer(reqsign_core::Signer::new(context, chain, of(service)));
        };
        // The session's name never changes, since a broker refuses to renew a sign-in under another.
        let role =
            AssumeRoleCredentialProvider::new(role, reqsign_core::Signer::new(context.clone(), chain, of("sts")))
                .with_role_session_name(self.session_name.clone().unwrap_or("topicdesk".into()))
                .with_region(region.into())
                .with_regional_sts_endpoint();
        let role = self.external_id.iter().cloned().fold(role, AssumeRoleCredentialProvider::with_external_id);
        Signer(reqsign_core::Signer::new(context, role, of(service)))
    }

    /// A token for the brokers, and the seconds that it lasts: no longer than the credentials behind it.
    pub async fn token(&self) -> anyhow::Result<(String, i64)> {
        let region = self
            .region
            .clone()
            .or(["AWS_REGION", "AWS_DEFAULT_REGION"].iter().find_map(|name| std::env::var(name).ok()));
        let region = region.context("the brokers' address names no AWS region, so set AWS_REGION")?;
        let credential = self.for_brokers.get_or_init(|| self.signer(BROKERS, &region)).credential().await?;
        let now = Timestamp::now();
        let left = credential.expires_in.map_or(TOKEN_SECONDS, |end| end.as_second() - now.as_second());
        Ok((BASE64_URL_SAFE_NO_PAD.encode(presign(&credential, &region, now)?), left.min(TOKEN_SECONDS)))
    }
}

impl Signer {
    async fn credential(&self) -> anyhow::Result<Credential> {
        self.0.credential_for(None).await.map_err(|why| anyhow!("{NO_CREDENTIALS}: {why}"))
    }

    pub async fn sign(&self, request: &mut reqwest::Request) -> anyhow::Result<()> {
        let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
        let digest = hash::hex_sha256(&RustCryptoProvider::new(), body)?;
        let head = http::Request::builder().method(request.method()).uri(request.url().as_str());
        let (mut head, ()) = head.body(())?.into_parts();
        head.headers = std::mem::take(request.headers_mut());
        head.headers.insert("x-amz-content-sha256", digest.parse()?);
        self.0.sign_with_credential(&mut head, &self.credential().await?, None).await?;
        *request.headers_mut() = head.headers;
        Ok(())
    }
}
