//! Asks Prometheus how many bytes the brokers counted for each topic.

use std::collections::BTreeMap;

use anyhow::{anyhow, ensure};
use model::usage::Used;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use time::OffsetDateTime;
use url::Url;

use super::http;

/// Bytes in and out, by topic.
pub type Traffic = BTreeMap<String, Used>;

#[derive(Deserialize)]
struct Answer {
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    value: (f64, String),
}

pub async fn traffic(source: &Prometheus, from: OffsetDateTime, until: OffsetDateTime) -> anyhow::Result<Traffic> {
    let ask = |selector| increase(source, selector, from.unix_timestamp(), until.unix_timestamp());
    let (bytes_in, bytes_out) = tokio::try_join!(ask(&source.bytes_in), ask(&source.bytes_out))?;
    let mut traffic = Traffic::new();
    bytes_in.into_iter().for_each(|(topic, bytes)| traffic.entry(topic).or_default().bytes_in = bytes);
    bytes_out.into_iter().for_each(|(topic, bytes)| traffic.entry(topic).or_default().bytes_out = bytes);
    Ok(traffic)
}

async fn increase(source: &Prometheus, selector: &str, from: i64, until: i64) -> anyhow::Result<Vec<(String, i64)>> {
    let mut url = source.url.clone();
    url.set_path(&format!("{}/api/v1/query", source.url.path().trim_end_matches('/')));
    let query = format!("sum by (topic) (increase({selector}[{}s]))", until - from);
    let mut request = http::client()?.get(url).query(&[("query", query), ("time", until.to_string())]);
    if let Some(token) = &source.token {
        request = request.bearer_auth(token.expose_secret());
    }
    let response = request.send().await.map_err(http::explain)?;
    ensure!(response.status().is_success(), "Prometheus answered {}.", response.status());
    let answer: Answer = response.json().await.map_err(|_| anyhow!("The answer is not that of a Prometheus query."))?;
    let bytes = |mut series: Series| {
        let bytes = series.value.1.parse().ok().filter(|bytes: &f64| (1.0..1e18).contains(bytes))?;
        Some((series.metric.remove("topic")?, bytes.round() as i64))
    };
    Ok(answer.data.result.into_iter().filter_map(bytes).collect())
}

/// Where the brokers' byte counters are kept. Each selector must give series with a `topic` label.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prometheus {
    pub url: Url,
    pub token: Option<SecretString>,
    #[serde(default = "bytes_in")]
    pub bytes_in: String,
    #[serde(default = "bytes_out")]
    pub bytes_out: String,
}

fn bytes_in() -> String {
    "kafka_server_brokertopicmetrics_bytesin_total".into()
}

fn bytes_out() -> String {
    "kafka_server_brokertopicmetrics_bytesout_total".into()
}
