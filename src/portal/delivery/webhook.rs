//! Posts a notification as signed JSON that the webhooks of Slack or of Teams accept.

use anyhow::ensure;
use clients::http;
use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::Sha256;
use store::outbox::Delivery;
use store::targets::Channel;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

fn for_slack(delivery: &Delivery, link: &str) -> anyhow::Result<Value> {
    Ok(json!({
        "text": format!("{} <{}|Open in Topicdesk>", escape(&delivery.text), escape(link)),
        "event": {
            "id": delivery.id,
            "kind": delivery.kind,
            "cluster": delivery.cluster,
            "teams": delivery.teams,
            "url": link,
            "at": delivery.created_at.format(&Rfc3339)?,
        },
    }))
}

fn for_teams(delivery: &Delivery, link: &str) -> Value {
    // A card reads `[text](url)` as a disguised link, and `{{` as a function.
    let text = model::text::visible(&delivery.text).replace("](", "] (").replace("]:", "] :").replace('{', "{ ");
    let card = json!({
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "TextBlock", "text": text, "wrap": true}],
        "actions": [{"type": "Action.OpenUrl", "title": "Open in Topicdesk", "url": link}],
    });
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})
}

/// `link` is the absolute URL of the event's page.
pub async fn post(
    channel: Channel,
    url: &SecretString,
    secret: &SecretString,
    delivery: &Delivery,
    link: &str,
) -> anyhow::Result<()> {
    let body =
        if channel == Channel::Teams { for_teams(delivery, link) } else { for_slack(delivery, link)? }.to_string();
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
