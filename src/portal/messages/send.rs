//! The wish to send a message, encoded by the topic's schemas.

use engine::Intent;
use model::audit::Entry;
use model::message::Body;
use model::scalar;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::portal::{Actor, App, Error, Result, Wish};
use crate::sandbox::messages::Task;

/// It has no `Debug`, since it holds contents.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    /// JSON, if the topic has a key schema.
    #[serde(default)]
    pub key: Option<String>,
    /// JSON, if the topic has a value schema. Null is a tombstone, so it can't be left out.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    pub value: Option<String>,
    #[serde(default)]
    pub headers: Vec<NewHeader>,
    /// Without one, the key decides, as with Java's producer.
    #[serde(default, deserialize_with = "scalar::optional")]
    pub partition: Option<i32>,
    /// Sends the texts as they are, whatever schemas the topic has.
    #[serde(default)]
    pub raw: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewHeader {
    pub name: String,
    pub value: Option<String>,
}

impl App {
    async fn encode(&self, cluster: &str, topic: &str, new: &NewMessage) -> Result<Body> {
        if new.headers.iter().any(|header| header.name.is_empty() || header.name.contains('\0')) {
            return Err(Error::invalid("headers", "A header needs a name, and that can't hold a NUL."));
        }
        let (cluster, texts) = (self.cluster(cluster)?, [("key", &new.key), ("value", &new.value)]);
        let given = texts
            .iter()
            .filter_map(|(side, text)| Some((side.to_string(), format!("{topic}-{side}"), (*text).clone()?)));
        let encoded: Vec<Vec<u8>> = match cluster.registry.is_some() && !new.raw {
            true => self.errand(cluster, Task::Encode(given.collect())).await?,
            false => given.map(|(.., text)| text.into()).collect(),
        };
        let mut encoded = encoded.into_iter();
        let [key, value] = texts.map(|(_, text)| text.as_ref().and_then(|_| encoded.next()));
        let headers =
            new.headers.iter().map(|header| (header.name.clone().into(), header.value.clone().map(Into::into)));
        Ok(Body { key, value, headers: headers.collect() })
    }

    /// An error here is not audited, since it may name a part of the message.
    pub async fn wish_message(&self, actor: &Actor, cluster: &str, topic: &str, new: &NewMessage) -> Result<Wish> {
        let wish = |intent| Wish::checked(cluster, Entry::new("message.send", topic), intent);
        let sending = |body| wish(Ok(Intent::SendMessage { topic: topic.into(), partition: new.partition, body }));
        // Whoever may not send learns that first, from the engine, and keeps no encoder busy.
        match self
            .preview_briefly(actor, sending(Body { key: new.key.as_ref().map(|_| Vec::new()), ..Body::default() }))
            .await
        {
            Ok(_) => Ok(sending(self.encode(cluster, topic, new).await?)),
            Err(refusal) => Ok(wish(Err(refusal))),
        }
    }
}
