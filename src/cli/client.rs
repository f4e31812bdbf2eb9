//! Reaches a cluster straight from a command, with what Kafka's own tools would be given.

use anyhow::Context;
use clients::java::{JAAS_FILE, Settings};
use clients::kafka::Kafka;
use formats::java::Properties;

use super::code::clean;

/// Kafka's scripts pass the first to the JVM, and the JVM reads the last by itself.
const JVM_VARIABLES: [&str; 3] = ["KAFKA_OPTS", "JAVA_OPTS", "JAVA_TOOL_OPTIONS"];
/// The JVM's own trust store, which Kafka's client falls back on.
const JVM_TRUST: [(&str, &str); 2] = [
    ("javax.net.ssl.trustStore", "ssl.truststore.location"),
    ("javax.net.ssl.trustStorePassword", "ssl.truststore.password"),
];

/// The `-Dkey=value` options in a variable.
pub fn jvm_properties(variable: &str) -> Vec<(String, String)> {
    let options = std::env::var(variable).unwrap_or_default();
    let defined = options
        .split_whitespace()
        .filter_map(|word| word.trim_matches(['"', '\'']).strip_prefix("-D")?.split_once('='));
    defined.map(|(key, value)| (key.into(), value.trim_matches(['"', '\'']).into())).collect()
}

/// Adds the JAAS file and the trust store that the JVM's options name, where the properties name none.
pub fn add_jvm_options(properties: &mut Properties) {
    for (key, value) in JVM_VARIABLES.into_iter().flat_map(|variable| jvm_properties(variable).into_iter().rev()) {
        if key == JAAS_FILE || key.starts_with("javax.net.ssl.") {
            properties.0.entry(key).or_insert(value);
        }
    }
    if !properties.0.keys().any(|key| key.starts_with("ssl.truststore.") || key.starts_with("ssl.ca.")) {
        for (jvms, kafkas) in JVM_TRUST {
            let value = properties.0.remove(jvms);
            properties.0.extend(value.map(|value| (kafkas.into(), value)));
        }
    }
}

/// Warns of each security property that has no effect. `missing` is the error where no broker is named.
pub fn kafka(properties: &Properties, missing: &'static str) -> anyhow::Result<Kafka> {
    let settings = Settings(properties);
    let kafka = settings.kafka(&settings.brokers()?.context(missing)?)?;
    settings.unused(kafka.connection()).iter().for_each(|warning| eprintln!("warning: {}", clean(warning)));
    Ok(kafka)
}
