//! Sends a notification as plain-text e-mail.

use std::time::Duration;

use anyhow::anyhow;
use lettre::message::header::ContentType;
use lettre::transport::smtp::extension::ClientId;
use lettre::{Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use secrecy::ExposeSecret;
use store::outbox::Delivery;

use crate::config::SmtpConfig;

pub fn is_address(text: &str) -> bool {
    text.parse::<Address>().is_ok()
}

/// Strict relays refuse a greeting with a loopback address, which is the library's default.
fn own_name(link: &str) -> ClientId {
    let domain = url::Url::parse(link).ok().and_then(|url| url.domain().map(String::from));
    domain.map_or_else(ClientId::default, ClientId::Domain)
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
            .hello_name(own_name(link))
            .build();
    match tokio::time::timeout(Duration::from_secs(15), transport.send(message)).await {
        Ok(sent) => sent.map(drop).map_err(|error| anyhow!("The mail server didn't take it: {error}")),
        Err(_) => Err(anyhow!("The mail server didn't answer in time.")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_greeting_has_the_portals_name() {
        assert_eq!(super::own_name("https://kafka.example.com:8443/requests/7").to_string(), "kafka.example.com");
    }
}
