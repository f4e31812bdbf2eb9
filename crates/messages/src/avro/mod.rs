//! Avro, to and from JSON in which logical types read as people write them.

mod read;
mod write;

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::ResolvedSchema;
use apache_avro::writer::datum::GenericDatumWriter;
use formats::schema::avro;
use model::message::WholeSchema;

/// A length in a message may be any number, and the decoder would allocate that much.
const MAX_ALLOCATION: usize = 32 << 20;

pub struct Avro {
    root: &'static Schema,
    names: ResolvedSchema<'static>,
    reader: GenericDatumReader<'static>,
}

impl Avro {
    /// With `logical` false, logical types are passed over, as Java does with those that it can't use.
    /// The schemas stay in memory until the process ends.
    pub fn new(whole: &WholeSchema, logical: bool) -> Result<Self, String> {
        apache_avro::util::max_allocation_bytes(MAX_ALLOCATION);
        let references = whole.references.iter().map(|(_, text)| Ok(avro::read(text, logical)?.to_string()));
        let references = references.collect::<Result<Vec<_>, String>>()?;
        let text = avro::read(&whole.schema.text, logical)?.to_string();
        let (root, mut all) = Schema::parse_str_with_list(&text, references).map_err(|why| why.to_string())?;
        all.push(root);
        let all: &'static [Schema] = all.leak();
        let (root, all) = (&all[all.len() - 1], Vec::from_iter(all));
        let built = ResolvedSchema::new_with_schemata(all.clone())
            .and_then(|names| Ok((names, GenericDatumReader::builder(root).writer_schemata(all)?.build()?)));
        built.map(|(names, reader)| Self { root, names, reader }).map_err(|why| why.to_string())
    }

    fn resolve<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        let Schema::Ref { name } = schema else { return schema };
        self.names.get_names().get(name).copied().unwrap_or(schema)
    }

    /// No error quotes the data.
    pub fn decode(&self, mut data: &[u8]) -> Result<String, String> {
        // Confluent writes plain bytes with no length.
        let value = match self.root {
            Schema::Bytes => apache_avro::types::Value::Bytes(std::mem::take(&mut data).into()),
            _ => self.reader.read_value(&mut data).map_err(|_| "It doesn't fit that schema.")?,
        };
        if !data.is_empty() {
            return Err("It is longer than that schema allows.".into());
        }
        let mut json = String::new();
        self.print(&value, self.root, &mut json);
        Ok(json)
    }

    pub fn encode(&self, json: &str) -> Result<Vec<u8>, String> {
        let value = self.parse(json, self.root, "The value", 0)?;
        if let (Schema::Bytes, apache_avro::types::Value::Bytes(bytes)) = (self.root, &value) {
            return Ok(bytes.clone());
        }
        let writer = GenericDatumWriter::builder(self.root).schemata(self.names.get_schemata().to_vec());
        let written = writer.and_then(|writer| writer.build()?.write_value_to_vec(value));
        written.map_err(|_| "A value is out of the range that the schema allows.".into())
    }
}

#[cfg(test)]
mod tests {
    use model::schema::SchemaFormat;

    use super::*;

    fn avro(text: &str, references: &[&str]) -> Avro {
        let schema = model::schema::Schema::new(SchemaFormat::Avro, text);
        let references = references.iter().map(|text| (String::new(), text.to_string())).collect();
        Avro::new(&WholeSchema { schema, references }, true).unwrap()
    }

    #[test]
    fn what_is_shown_can_be_sent_again() {
        let logical = |kind: &str, name: &str| format!(r#"{{"type": "{kind}", "logicalType": "{name}"}}"#);
        for (schema, json) in [
            (
                r#"{"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}"#.into(),
                "-1234567890123456789012345.60",
            ),
            (
                r#"{"type": "fixed", "name": "D", "size": 8, "logicalType": "decimal", "precision": 9, "scale": 9}"#
                    .into(),
                "0.000000001",
            ),
            (
                r#"{"type": "fixed", "name": "D", "size": 12, "logicalType": "duration"}"#.into(),
                r#"{"months":1,"days":2,"millis":3}"#,
            ),
            (logical("int", "date"), r#""1969-12-31""#),
            (logical("int", "time-millis"), r#""23:59:01.5""#),
            (logical("long", "time-micros"), r#""00:00:00.000001""#),
            (logical("long", "timestamp-millis"), r#""2026-01-02T03:04:05.678Z""#),
            (logical("long", "timestamp-millis"), "9223372036854775807"),
            (logical("long", "local-timestamp-nanos"), r#""2026-01-02T03:04:05.000000001""#),
            (logical("string", "uuid"), r#""not one""#),
            (logical("long", "unheard-of"), "73314510714175488"),
            (r#""double""#.into(), r#""NaN""#),
            (r#""float""#.into(), "0.1"),
            (r#""bytes""#.into(), r#""/wA=""#),
            (r#"{"type": "map", "values": ["null", "int", "string"]}"#.into(), r#"{"a":null,"b":1,"c":"1"}"#),
        ] {
            let avro = avro(&schema, &[]);
            assert_eq!(avro.encode(json).and_then(|bytes| avro.decode(&bytes)).as_deref(), Ok(json), "{schema}");
        }
    }

    #[test]
    fn references_defaults_and_errors() {
        let card = r#"{"type": "record", "name": "a.Card", "fields": [{"name": "pan", "type": "long"}]}"#;
        let order = r#"{"type": "record", "name": "a.Order", "fields": [
            {"name": "card", "type": ["null", "Card"]}, {"name": "tags", "type": {"type": "array", "items": "int"}, "default": [1]}]}"#;
        let avro = avro(order, &[card]);
        let bytes = avro.encode(r#"{"card": {"a.Card": {"pan": 4}}}"#).unwrap();
        assert_eq!(avro.decode(&bytes).unwrap(), r#"{"card":{"pan":4},"tags":[1]}"#);
        assert_eq!(avro.encode(r#"{"card": {"pan": "secret"}}"#).unwrap_err(), "card.pan must be a whole number.");
        assert!(avro.encode(r#"{"card": null, "cart": 1}"#).unwrap_err().contains("cart"));
        assert!(avro.decode(&[0, 0xfe, 0xff, 0xff, 0xff, 0x0f]).is_err(), "a list of two billion");
    }
}
