//! Brokers' addresses as Kafka's tools and vendors' consoles write them: `SASL_SSL://a:9093, b:9093`.

use std::net::Ipv6Addr;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer};

use crate::choice;

const PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];
const DEFAULT_PORT: &str = "9092";

/// Reads as `host:port,host:port`, which every client library takes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Brokers {
    list: String,
    protocol: Option<&'static str>,
}

impl Brokers {
    /// The security protocol that the addresses start with.
    pub fn protocol(&self) -> Option<&'static str> {
        self.protocol
    }
}

impl std::ops::Deref for Brokers {
    type Target = str;

    fn deref(&self) -> &str {
        &self.list
    }
}

/// Any other scheme is the name of a listener, which says nothing to a client.
fn protocol_of(scheme: &str) -> Result<Option<&'static str>, String> {
    match scheme.to_ascii_lowercase().as_str() {
        "http" | "https" => Err("This is a web address. Give the brokers' own, such as kafka.example.com:9092.".into()),
        "kafka+ssl" | "tls" => Ok(Some("SSL")),
        _ => Ok(choice::find(scheme, &PROTOCOLS)),
    }
}

fn host_and_port(address: &str) -> Option<String> {
    let (host, port) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, DEFAULT_PORT));
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(numbers) => numbers.split('%').next()?.parse::<Ipv6Addr>().is_ok(),
        None => !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)),
    };
    port.parse::<std::num::NonZeroU16>().ok().filter(|_| is_host).map(|port| format!("{host}:{port}"))
}

impl FromStr for Brokers {
    type Err = String;

    /// No error repeats the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, String> {
        let entries = text.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
        let (mut list, mut protocol) = (Vec::new(), None);
        for (n, entry) in (1..).zip(entries.map(|entry| entry.trim_matches(['"', '\''])).filter(|e| !e.is_empty())) {
            let (scheme, address) = entry.split_once("://").unwrap_or(("", entry));
            if let Some(named) = protocol_of(scheme)?
                && *protocol.get_or_insert(named) != named
            {
                return Err("The addresses start with different protocols. A client can use only one.".into());
            }
            let malformed =
                || format!("Address {n} is not a host and a port, such as kafka.example.com:9092 or [::1]:9092.");
            list.push(host_and_port(address.trim_end_matches('/')).ok_or_else(malformed)?);
        }
        if list.is_empty() {
            return Err("Name at least one broker.".into());
        }
        Ok(Self { list: list.join(","), protocol })
    }
}

/// From text, or from a list.
impl<'de> Deserialize<'de> for Brokers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(serde::Deserialize)]
        #[serde(untagged, expecting = "give an address in quotes, or a list of them")]
        enum Given {
            Text(String),
            List(Vec<String>),
        }
        let text = match Given::deserialize(deserializer)? {
            Given::Text(text) => text,
            Given::List(addresses) => addresses.join(","),
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::Brokers;

    #[test]
    fn addresses_are_read_as_tools_and_consoles_write_them() {
        for (text, list, protocol) in [
            ("SASL_SSL://a:9093", "a:9093", Some("SASL_SSL")),
            (" sasl_ssl://a:9093/, b:9093,\n", "a:9093,b:9093", Some("SASL_SSL")),
            ("\"INTERNAL://a_1.example.com\"", "a_1.example.com:9092", None),
            ("kafka+ssl://[::1]:9096;[::2]", "[::1]:9096,[::2]:9092", Some("SSL")),
        ] {
            let brokers: Brokers = text.parse().unwrap();
            assert_eq!((&*brokers, brokers.protocol()), (list, protocol));
        }
    }

    #[test]
    fn what_is_no_address_is_refused_and_not_repeated() {
        for (text, cause) in [
            (" , ", "at least one"),
            ("https://a:443", "web address"),
            ("SSL://a:1,PLAINTEXT://b:1", "different protocols"),
            ("a:1,b:99999", "Address 2"),
            ("::1:9092", "[::1]"),
            ("SASL_SSL://me:hunter2@a:9093", "Address 1"),
        ] {
            let why = text.parse::<Brokers>().unwrap_err();
            assert!(why.contains(cause) && !why.contains("hunter2"), "{why}");
        }
    }
}
