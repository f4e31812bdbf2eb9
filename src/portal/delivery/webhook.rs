//! Posts a notification as signed JSON that Slack's incoming webhooks accept.

use anyhow::ensure;
use clients::http;
use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use sha2::Sha256;
use store::outbox::Delivery;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

/// `link` is the absolute URL of the event's page.
pub async fn post(url: &SecretString, secret: &SecretString, delivery: &Delivery, link: &str) -> anyhow::Result<()> {
    let body = json!({
        "text": format!("{} <{}|Open in Topicdesk>", escape(&delivery.text), escape(link)),
        "event": {
            "id": delivery.id,
            "kind": delivery.kind,
            "cluster": delivery.cluster,
            "teams": delivery.teams,
            "url": link,
            "at": delivery.created_at.format(&Rfc3339)?,
        },
    })
    .to_string();
    let timestamp = OffsetDateTime::now_utc().unix_timestamp();
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())?;
    mac.update(format!("{timestamp}.{body}").as_bytes());
    let request = http::client()?
        .post(url.expose_secret())
        .header("Content-Type", "application/json")
        .header("Topicdesk-Timestamp", timestamp)
        .header("Topicdesk-Signature", format!("sha256={}", hex::encode(mac.finalize().into_bytes())));
    let status = request.body(body).send().await.map_err(http::explain)?.status();
    ensure!(!status.is_redirection(), "It answered {status}, and redirects are not followed.");
    ensure!(status.is_success(), "It answered {status}.");
    Ok(())
}

/// Slack reads mentions and disguised links between angle brackets.
fn escape(text: &str) -> String {
    model::text::visible(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
