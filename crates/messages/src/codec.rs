//! Decodes a key or a value by the schema that it names, and encodes one by a given schema.

use std::collections::BTreeMap;

use model::message::{Format, RawHeader, SchemaId, WholeSchema};
use model::schema::SchemaFormat;

use crate::avro::Avro;
use crate::framing::{self, Framed};
use crate::json;
use crate::part::Part;
use crate::protobuf::Protobuf;

/// Gives a schema, or the reason why it can't be had.
pub type Fetch<'a> = Box<dyn FnMut(SchemaId) -> Result<WholeSchema, String> + 'a>;

/// Bytes that only happen to begin like an id each name another schema.
const MAX_MISSES: usize = 50;

enum Codec {
    /// The first that takes a message reads it.
    Avro(Vec<Avro>),
    Protobuf(Protobuf),
    Json,
}

impl Codec {
    fn new(whole: &WholeSchema) -> Result<Self, String> {
        let codec = match whole.schema.format {
            SchemaFormat::Avro => Avro::new(whole, false)
                .map(|plain| Self::Avro(Avro::new(whole, true).into_iter().chain([plain]).collect())),
            SchemaFormat::Protobuf => Protobuf::new(whole).map(Self::Protobuf),
            SchemaFormat::Json => Ok(Self::Json),
        };
        codec.map_err(|why| format!("The schema can't be read: {why:.300}"))
    }

    fn decode(&self, Framed { kind, data, .. }: &Framed<'_>) -> Result<(Format, String), String> {
        match self {
            Self::Avro(all) => {
                let text = all[0].decode(data).or_else(|why| all.get(1).map_or(Err(why), |plain| plain.decode(data)));
                Ok((Format::Avro, text?))
            }
            Self::Protobuf(protobuf) => Ok((Format::Protobuf, protobuf.decode(kind.as_ref(), data)?)),
            Self::Json => {
                let text = str::from_utf8(data).ok().filter(|text| json::open(text).is_some());
                Ok((Format::Json, text.ok_or("It is not JSON.")?.into()))
            }
        }
    }
}

pub struct Codecs<'a> {
    fetch: Fetch<'a>,
    known: BTreeMap<SchemaId, Result<Codec, String>>,
    /// By [`framing::of`]'s side, so that odd keys don't use up the values' share.
    misses: BTreeMap<&'static str, usize>,
}

impl<'a> Codecs<'a> {
    pub fn new(fetch: Fetch<'a>) -> Self {
        Self { fetch, known: BTreeMap::new(), misses: BTreeMap::new() }
    }

    pub fn decode<'m>(&mut self, bytes: &'m [u8], side: &'static str, headers: &'m [RawHeader]) -> Part<'m> {
        let Some(framed) = framing::of(bytes, side, headers) else { return Part::plain(bytes) };
        let (id, misses) = (framed.id, self.misses.entry(side).or_default());
        if !self.known.contains_key(&id) && *misses < MAX_MISSES {
            let codec = (self.fetch)(id).and_then(|whole| Codec::new(&whole));
            *misses += usize::from(codec.is_err());
            self.known.insert(id, codec);
        }
        let decoded = match self.known.get(&id) {
            Some(codec) => codec.as_ref().map_err(String::clone).and_then(|codec| codec.decode(&framed)),
            None => Err("Too many others named a schema that can't be had. Open it by itself.".into()),
        };
        match decoded {
            Ok((format, text)) => Part::decoded(format, text, id),
            Err(why) => Part::undecoded(bytes, format!("It seems to name the schema {id}. {why}")),
        }
    }
}

fn validate(whole: &WholeSchema, text: &str) -> Result<(), String> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.set_default_draft(boon::Draft::V7);
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let place = |name: &str| if name.contains(':') { name.into() } else { format!("registry:///{name}") };
    for (name, text) in
        whole.references.iter().map(|(name, text)| (name.as_str(), text)).chain([("root", &whole.schema.text)])
    {
        let _ = compiler.add_resource(&place(name), serde_json::from_str(text).unwrap_or_default());
    }
    let schema =
        compiler.compile(&place("root"), &mut schemas).map_err(|why| format!("The schema can't be read: {why}."))?;
    let value = serde_json::from_str(text).map_err(|_| "It is nested too deeply.")?;
    let Err(error) = schemas.validate(&value, schema) else { return Ok(()) };
    let first = std::iter::successors(Some(&error), |error| error.causes.first()).last().unwrap_or(&error);
    // Only these name no value.
    let rule = match &first.kind {
        boon::ErrorKind::Required { .. } | boon::ErrorKind::Type { .. } => first.kind.to_string(),
        other => format!("it breaks the rule “{}”", other.keyword_path().map_or("false", |path| path.keyword)),
    };
    let place = first.instance_location.to_string();
    Err(format!("At {}: {rule}.", if place.is_empty() { "the top" } else { &place }))
}

/// As Confluent's serializers would. An error names a field, and never quotes a value.
pub fn encode(id: i32, whole: &WholeSchema, text: &str) -> Result<Vec<u8>, String> {
    let is_string = whole.schema.text.trim() == "\"string\"" && !matches!(json::open(text), Some(json::Node::Text(_)));
    let text = &if is_string { json::quoted(text) } else { text.into() };
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|why| format!("It is not JSON: {why}."))?;
    let data = match Codec::new(whole)? {
        Codec::Avro(all) => all[0].encode(text)?,
        Codec::Protobuf(protobuf) => protobuf.encode(text)?,
        Codec::Json => validate(whole, text).map(|()| text.as_bytes().into())?,
    };
    Ok([&[0][..], &id.to_be_bytes(), &data].concat())
}
