//! The HTTP client for services whose URL may hold a secret.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::anyhow;
use reqwest::{Client, redirect};

/// It follows no redirect, so a request goes only where an admin sent it.
pub fn client() -> anyhow::Result<&'static Client> {
    static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
        Client::builder()
            .redirect(redirect::Policy::none())
            .timeout(Duration::from_secs(10))
            .user_agent("Topicdesk")
            .build()
    });
    CLIENT.as_ref().map_err(|error| anyhow!("The HTTP client can't start: {error}"))
}

/// Says what went wrong without the URL.
pub fn explain(error: reqwest::Error) -> anyhow::Error {
    if error.is_timeout() {
        return anyhow!("It didn't answer in time.");
    }
    anyhow!("It can't be reached: {}.", anyhow::Error::new(error.without_url()).root_cause())
}
