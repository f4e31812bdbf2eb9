//! Sends a notification as plain-text e-mail.

use std::time::Duration;

use anyhow::anyhow;
use lettre::message::header::ContentType;
use lettre::{Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use secrecy::ExposeSecret;
use store::outbox::Delivery;

use crate::config::SmtpConfig;

pub fn is_address(text: &str) -> bool {
    text.parse::<Address>().is_ok()
}

/// `link` is the absolute URL of the event's page.
pub async fn send(smtp: &SmtpConfig, to: &str, delivery: &Delivery, link: &str) -> anyhow::Result<()> {
    let text = model::text::visible(&delivery.text);
    let subject: String = text.chars().take_while(|c| !c.is_control()).take(120).collect();
    let message = Message::builder()
        .from(smtp.from.parse().map_err(|_| anyhow!("smtp.from in the config file is not an e-mail address."))?)
        .to(to.parse::<Address>()?.into())
        .message_id(Some(format!("<{}@topicdesk>", delivery.id)))
        .subject(format!("[Topicdesk] {subject}"))
        .header(ContentType::TEXT_PLAIN)
        .body(format!("{text}\n\n{link}\n"))?;
    let transport: AsyncSmtpTransport<Tokio1Executor> =
        AsyncSmtpTransport::<Tokio1Executor>::from_url(smtp.url.expose_secret())
            .map_err(|_| anyhow!("smtp.url in the config file is not an smtp:// or smtps:// URL."))?
            .build();
    match tokio::time::timeout(Duration::from_secs(15), transport.send(message)).await {
        Ok(sent) => sent.map(drop).map_err(|error| anyhow!("The mail server didn't take it: {error}")),
        Err(_) => Err(anyhow!("The mail server didn't answer in time.")),
    }
}
