"""Confluent's own serializers, for the tests of messages.

Usage: serializers.py REGISTRY PREFIX write|read

`write` registers the schemas of the topics PREFIX-{avro,protobuf,json,bytes}-dev, and prints a line of KIND and
hexadecimal bytes for each sample. `read` takes such lines, and prints what each one holds.
"""

import datetime
import decimal
import json
import sys
import uuid

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2

url, prefix, mode = sys.argv[1:]
registry = SchemaRegistryClient({"url": url})
by_topic = {"subject.name.strategy.type": "TOPIC"}

MONEY = {
    "type": "record",
    "name": "Money",
    "namespace": prefix,
    "fields": [{"name": "amount", "type": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}}],
}
ORDER = {
    "type": "record",
    "name": "Order",
    "namespace": prefix,
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "total", "type": MONEY},
        {"name": "day", "type": {"type": "int", "logicalType": "date"}},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
        {"name": "ref", "type": {"type": "string", "logicalType": "uuid"}},
        {"name": "ratio", "type": "double"},
        {"name": "note", "type": ["null", "string"], "default": None},
        {"name": "odd", "type": {"type": "int", "logicalType": "not-yet-invented"}},
    ],
}
PROTO = f"""
syntax = "proto3";
package {prefix};
import "google/protobuf/timestamp.proto";
message Order {{ int64 id = 1; google.protobuf.Timestamp at = 2; Kind kind = 3; }}
enum Kind {{ PLAIN = 0; RUSH = 1; }}
message Box {{ message Lid {{ bool open = 1; }} message Item {{ string name = 1; uint64 count = 2; }} }}
"""
DESCRIPTOR = f"""
name: "order.proto" package: "{prefix}" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
enum_type {{ name: "Kind" value {{ name: "PLAIN" number: 0 }} value {{ name: "RUSH" number: 1 }} }}
message_type {{
  name: "Order"
  field {{ name: "id" number: 1 type: TYPE_INT64 }}
  field {{ name: "at" number: 2 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }}
  field {{ name: "kind" number: 3 type: TYPE_ENUM type_name: ".{prefix}.Kind" }}
}}
message_type {{
  name: "Box"
  nested_type {{ name: "Lid" field {{ name: "open" number: 1 type: TYPE_BOOL }} }}
  nested_type {{
    name: "Item"
    field {{ name: "name" number: 1 type: TYPE_STRING }}
    field {{ name: "count" number: 2 type: TYPE_UINT64 }}
  }}
}}
"""
JSON = json.dumps({"title": prefix, "type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]})

pool = descriptor_pool.Default()
pool.Add(text_format.Parse(DESCRIPTOR, descriptor_pb2.FileDescriptorProto()))
Order, Item = (
    message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{prefix}.{n}")) for n in ("Order", "Box.Item")
)


def context(kind):
    return SerializationContext(f"{prefix}-{kind}-dev", MessageField.VALUE)


def write():
    order = {
        "id": 73314510714175489,
        "total": {"amount": decimal.Decimal("-12345678901234567890.05")},
        "day": datetime.date(2026, 2, 3),
        "at": datetime.datetime.fromisoformat("2026-02-03T04:05:06.000007+00:00"),
        "ref": uuid.UUID(int=1),
        "ratio": float("nan"),
        "note": "ü",
        "odd": 5,
    }
    yield "avro", AvroSerializer(registry, json.dumps(ORDER), conf=by_topic)(order, context("avro"))
    yield "bytes", AvroSerializer(registry, '"bytes"', conf=by_topic)(b"plain", context("bytes"))
    yield "json", JSONSerializer(JSON, registry, conf=by_topic)({"id": 73314510714175489}, context("json"))

    # This serializer registers a descriptor in base64, which only Confluent's registry takes. So it gets a mock, and
    # the id of the same schema as text is put in afterwards.
    real = registry.register_schema(f"{prefix}-protobuf-dev-value", Schema(PROTO, "PROTOBUF")).to_bytes(4, "big")
    mock, at = SchemaRegistryClient.new_client({"url": "mock://"}), timestamp_pb2.Timestamp(seconds=1)
    for message in Order(id=73314510714175489, at=at, kind=1), Item(name="pen", count=2**64 - 1):
        data = ProtobufSerializer(type(message), mock, by_topic)(message, context("protobuf"))
        yield "protobuf", data[:1] + real + data[5:]


def read(kind, data):
    if kind == "protobuf":
        return text_format.MessageToString(ProtobufDeserializer(Order, by_topic)(data, context(kind)), as_one_line=True)
    reader = JSONDeserializer(JSON, conf=by_topic) if kind == "json" else AvroDeserializer(registry, conf=by_topic)
    return json.dumps(reader(data, context(kind)), default=str, ensure_ascii=False)


if mode == "write":
    for kind, data in write():
        print(kind, data.hex())
else:
    for line in sys.stdin:
        kind, data = line.split()
        print(read(kind, bytes.fromhex(data)))
