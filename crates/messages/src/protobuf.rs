//! Protobuf, to and from JSON with the schema's own field names.

use base64::prelude::{BASE64_STANDARD, Engine};
use model::message::WholeSchema;
use prost_reflect::prost::Message;
use prost_reflect::prost::encoding::decode_varint;
use prost_reflect::{DynamicMessage, FileDescriptor, MessageDescriptor, SerializeOptions};
use protox::file::{File, FileResolver, GoogleFileResolver};

use crate::framing::Kind;

const ROOT: &str = "the schema";

/// Confluent's registry has these built in, so no schema lists them as references.
fn built_in(name: &str) -> Option<String> {
    let package = name.rsplit_once('/')?.0.replace('/', ".");
    let body = match name.strip_suffix(".proto")? {
        "confluent/meta" => {
            r#"import "google/protobuf/descriptor.proto";
            message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
            extend google.protobuf.FileOptions { Meta file_meta = 1088; }
            extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
            extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
            extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
            extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }"#
        }
        "confluent/type/decimal" | "confluent/types/decimal" => {
            "message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }"
        }
        "google/type/calendar_period" => {
            "enum CalendarPeriod { CALENDAR_PERIOD_UNSPECIFIED = 0; DAY = 1; WEEK = 2; FORTNIGHT = 3; MONTH = 4; QUARTER = 5; HALF = 6; YEAR = 7; }"
        }
        "google/type/color" => {
            r#"import "google/protobuf/wrappers.proto";
            message Color { float red = 1; float green = 2; float blue = 3; google.protobuf.FloatValue alpha = 4; }"#
        }
        "google/type/date" => "message Date { int32 year = 1; int32 month = 2; int32 day = 3; }",
        "google/type/datetime" => {
            r#"import "google/protobuf/duration.proto";
            message TimeZone { string id = 1; string version = 2; }
            message DateTime { int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5;
                int32 seconds = 6; int32 nanos = 7;
                oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; } }"#
        }
        "google/type/dayofweek" => {
            "enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0; MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3; THURSDAY = 4;
                FRIDAY = 5; SATURDAY = 6; SUNDAY = 7; }"
        }
        "google/type/decimal" => "message Decimal { string value = 1; }",
        "google/type/expr" => {
            "message Expr { string expression = 1; string title = 2; string description = 3; string location = 4; }"
        }
        "google/type/fraction" => "message Fraction { int64 numerator = 1; int64 denominator = 2; }",
        "google/type/interval" => {
            r#"import "google/protobuf/timestamp.proto";
            message Interval { google.protobuf.Timestamp start_time = 1; google.protobuf.Timestamp end_time = 2; }"#
        }
        "google/type/latlng" => "message LatLng { double latitude = 1; double longitude = 2; }",
        "google/type/money" => "message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }",
        "google/type/month" => {
            "enum Month { MONTH_UNSPECIFIED = 0; JANUARY = 1; FEBRUARY = 2; MARCH = 3; APRIL = 4; MAY = 5; JUNE = 6;
                JULY = 7; AUGUST = 8; SEPTEMBER = 9; OCTOBER = 10; NOVEMBER = 11; DECEMBER = 12; }"
        }
        "google/type/phone_number" => {
            "message PhoneNumber { message ShortCode { string region_code = 1; string number = 2; }
                oneof kind { string e164_number = 1; ShortCode short_code = 2; } string extension = 3; }"
        }
        "google/type/postal_address" => {
            "message PostalAddress { int32 revision = 1; string region_code = 2; string language_code = 3;
                string postal_code = 4; string sorting_code = 5; string administrative_area = 6; string locality = 7;
                string sublocality = 8; repeated string address_lines = 9; repeated string recipients = 10;
                string organization = 11; }"
        }
        "google/type/quaternion" => "message Quaternion { double x = 1; double y = 2; double z = 3; double w = 4; }",
        "google/type/timeofday" => {
            "message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }"
        }
        _ => return None,
    };
    Some(format!("syntax = \"proto3\"; package {}; {body}", package.trim_end_matches('s')))
}

struct Files(Vec<(String, String)>);

impl FileResolver for Files {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let own = || self.0.iter().find(|(own, _)| own == name).map(|(_, text)| text.clone());
        let text = match GoogleFileResolver::new().open_file(name) {
            Err(missing) => own().or_else(|| built_in(name)).ok_or(missing)?,
            found => return found,
        };
        // Some serializers register a compiled file, and some registries give it back as it came.
        let compiled = BASE64_STANDARD.decode(text.trim()).ok();
        match compiled.and_then(|bytes| prost_reflect::prost_types::FileDescriptorProto::decode(&*bytes).ok()) {
            Some(mut file) => {
                file.name = Some(name.into());
                Ok(File::from_file_descriptor_proto(file))
            }
            None => File::from_source(name, &text),
        }
    }
}

pub struct Protobuf(FileDescriptor);

fn zigzag(bytes: &mut &[u8]) -> Option<usize> {
    decode_varint(bytes).ok().filter(|n| n % 2 == 0).and_then(|n| (n / 2).try_into().ok())
}

impl Protobuf {
    pub fn new(whole: &WholeSchema) -> Result<Self, String> {
        let files = [(ROOT.into(), whole.schema.text.clone())].into_iter().chain(whole.references.clone()).collect();
        let mut compiler = protox::Compiler::with_file_resolver(Files(files));
        compiler.include_imports(true).open_file(ROOT).map_err(|why| format!("{why:?}"))?;
        compiler.descriptor_pool().get_file_by_name(ROOT).map(Self).ok_or_else(String::new)
    }

    /// Confluent's path to a message: a count, and then each index. A lone 0 is the first message.
    fn by_indexes(&self, bytes: &mut &[u8]) -> Option<MessageDescriptor> {
        let count = if bytes.is_empty() { 0 } else { zigzag(bytes)? };
        let mut found = self.0.messages().nth(if count == 0 { 0 } else { zigzag(bytes)? })?;
        for _ in 1..count {
            // A schema's text has no message for a map's entries, so Java doesn't count them.
            let child = found.child_messages().filter(|child| !child.is_map_entry()).nth(zigzag(bytes)?)?;
            found = child;
        }
        Some(found)
    }

    fn by_name(&self, name: &[u8]) -> Option<MessageDescriptor> {
        let short = str::from_utf8(name).ok()?.rsplit(['.', '$']).next()?;
        self.0.parent_pool().all_messages().find(|one| one.name() == short && one.parent_file() == self.0)
    }

    /// Apicurio's message with the type's name, after its length.
    fn by_reference(&self, bytes: &mut &[u8]) -> Option<MessageDescriptor> {
        let [length, b'\n', name_length, rest @ ..] = *bytes else { return None };
        let (name, data) =
            rest.split_at_checked((*name_length).into()).filter(|_| length.checked_sub(2) == Some(*name_length))?;
        self.by_name(name).inspect(|_| *bytes = data)
    }

    /// No error quotes the data.
    pub fn decode(&self, kind: Option<&Kind<'_>>, mut data: &[u8]) -> Result<String, String> {
        let descriptor = match kind {
            Some(Kind::Indexes(indexes)) => self.by_indexes(&mut &indexes[..]),
            Some(Kind::Name(name)) => {
                self.by_reference(&mut data).or_else(|| self.by_name(name)).or_else(|| self.0.messages().next())
            }
            None => self.by_reference(&mut data).or_else(|| self.by_indexes(&mut data)),
        };
        let descriptor = descriptor.ok_or("It names a message that this schema lacks.")?;
        let message = DynamicMessage::decode(descriptor, data).map_err(|_| "It doesn't fit that schema.")?;
        let options = SerializeOptions::new()
            .stringify_64_bit_integers(false)
            .use_proto_field_name(true)
            .skip_default_fields(false);
        let mut json = serde_json::Serializer::new(Vec::new());
        message
            .serialize_with_options(&mut json, &options)
            .map_err(|_| "It holds an unknown Any, or a time that no calendar has.")?;
        String::from_utf8(json.into_inner()).map_err(|why| why.to_string())
    }

    /// As the schema's first message.
    pub fn encode(&self, json: &str) -> Result<Vec<u8>, String> {
        let descriptor = self.0.messages().next().ok_or("The schema has no message.")?;
        let (mut reader, mut track) = (serde_json::Deserializer::from_str(json), serde_path_to_error::Track::new());
        let message = DynamicMessage::deserialize(
            descriptor.clone(),
            serde_path_to_error::Deserializer::new(&mut reader, &mut track),
        );
        let message = message.map_err(|why| match why.to_string().split_once(" at line") {
            Some((unknown, _)) if unknown.starts_with("unrecognized field") => {
                format!("{} has an {unknown:.200}.", descriptor.name())
            }
            _ => format!("The field {} doesn't fit {}.", track.path(), descriptor.name()),
        })?;
        Ok([vec![0], message.encode_to_vec()].concat())
    }
}

#[cfg(test)]
mod tests {
    use model::schema::{Schema, SchemaFormat};

    use super::*;

    #[test]
    fn the_message_is_found_by_zigzag_indexes_or_by_name() {
        let text = r#"syntax = "proto3"; import "google/type/money.proto"; import "confluent/meta.proto"; import "x.proto";
            enum Skipped { NONE = 0; }
            message First { X x = 1; google.type.Money total = 2 [(confluent.field_meta).doc = "Gross"]; }
            message Second { map<string, int32> m = 1; message A { int32 a = 1; } message B { uint64 big_b = 1; } }"#;
        let schema = Schema::new(SchemaFormat::Protobuf, text);
        let references = vec![("x.proto".into(), r#"syntax = "proto3"; message X { int64 n = 1; }"#.into())];
        let protobuf = Protobuf::new(&WholeSchema { schema, references }).unwrap();
        for (kind, data) in [
            (None, &b"\x04\x02\x02\x08\x07"[..]),
            (None, b"\x03\n\x01B\x08\x07"),
            (Some(Kind::Indexes(&[4, 2, 2])), b"\x08\x07"),
        ] {
            assert_eq!(protobuf.decode(kind.as_ref(), data).unwrap(), r#"{"big_b":7}"#);
        }
        let json = r#"{"x":{"n":73314510714175489}}"#;
        assert_eq!(protobuf.decode(None, &protobuf.encode(json).unwrap()).unwrap(), json);
        assert_eq!(protobuf.encode(r#"{"x": {"n": "secret"}}"#).unwrap_err(), "The field x.n doesn't fit First.");
        assert!(protobuf.decode(None, b"\x02\x08").is_err());
    }
}
