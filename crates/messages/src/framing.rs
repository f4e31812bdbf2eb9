//! Where a message names its schema: Confluent's prefix and headers, and Apicurio's.

use model::message::{RawHeader, SchemaId};
use uuid::Uuid;

#[derive(Debug, PartialEq)]
pub struct Framed<'a> {
    pub id: SchemaId,
    /// The Protobuf message, where that is not at the start of `data`.
    pub kind: Option<Kind<'a>>,
    pub data: &'a [u8],
}

#[derive(Debug, PartialEq)]
pub enum Kind<'a> {
    Indexes(&'a [u8]),
    Name(&'a [u8]),
}

fn prefix(bytes: &[u8]) -> Option<(SchemaId, &[u8])> {
    match bytes.split_first()? {
        // No registry gives out the id 0, so four zeros begin an id of eight bytes.
        (0, rest @ [0, 0, 0, 0, ..]) => {
            rest.split_first_chunk().map(|(id, data)| (SchemaId::Global(i64::from_be_bytes(*id)), data))
        }
        (0, rest) => rest.split_first_chunk().map(|(id, data)| (SchemaId::Plain(i32::from_be_bytes(*id).into()), data)),
        (1, rest) => rest.split_first_chunk().map(|(id, data)| (SchemaId::Guid(Uuid::from_bytes(*id)), data)),
        _ => None,
    }
}

/// `side` is `key` or `value`. A header wins over a prefix, and the last header over earlier ones.
pub fn of<'a>(bytes: &'a [u8], side: &str, headers: &'a [RawHeader]) -> Option<Framed<'a>> {
    let header = |before: &str, after: &str| {
        let is_it = |name: &[u8]| {
            let rest = name.strip_prefix(before.as_bytes()).and_then(|rest| rest.strip_prefix(side.as_bytes()));
            rest == Some(after.as_bytes())
        };
        headers.iter().rev().find(|(name, _)| is_it(name))?.1.as_deref()
    };
    if let Some((id, indexes)) = header("__", "_schema_id").and_then(prefix) {
        return Some(Framed { id, kind: Some(Kind::Indexes(indexes)), data: bytes });
    }
    let number = |name| Some(header("apicurio.", name)?.iter().fold(0, |all, byte| all << 8 | i64::from(*byte)));
    if let Some(id) = number(".globalId").map(SchemaId::Global).or_else(|| number(".contentId").map(SchemaId::Plain)) {
        let name = header("apicurio.", ".msgType").unwrap_or_default();
        return Some(Framed { id, kind: Some(Kind::Name(name)), data: bytes });
    }
    prefix(bytes).map(|(id, data)| Framed { id, kind: None, data })
}

/// Whether a header only names a schema.
pub fn is_header(name: &[u8]) -> bool {
    [&b"__key_schema_id"[..], b"__value_schema_id"].contains(&name)
        || name.starts_with(b"apicurio.") && name.ends_with(b"Id")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_writers_layout_is_known() {
        let read = |bytes: &[u8], headers: &[(&str, &[u8])]| {
            let headers =
                Vec::from_iter(headers.iter().map(|(name, value)| (name.as_bytes().into(), Some(value.to_vec()))));
            of(bytes, "value", &headers).map(|framed| (framed.id, framed.data.to_vec()))
        };
        let data = |id| Some((id, b"x".to_vec()));
        assert_eq!(read(b"\0\0\0\x01\x02x", &[]), data(SchemaId::Plain(258)));
        assert_eq!(read(b"\0\0\0\0\0\0\0\0\x09x", &[]), data(SchemaId::Global(9)));
        assert_eq!(read(&[&[1; 17][..], b"x"].concat(), &[]), data(SchemaId::Guid(Uuid::from_bytes([1; 16]))));
        assert_eq!(read(b"x", &[("apicurio.value.globalId", &7i64.to_be_bytes())]), data(SchemaId::Global(7)));
        let twins: [(&str, &[u8]); 3] = [
            ("__value_schema_id", b"\0\0\0\0\x01"),
            ("__value_schema_id", b"\0\0\0\0\x02"),
            ("__key_schema_id", b"\0\0\0\0\x03"),
        ];
        assert_eq!(read(b"x", &twins), data(SchemaId::Plain(2)));
        assert_eq!(read(&42i64.to_be_bytes(), &[]), None, "a key that is a long");
    }
}
