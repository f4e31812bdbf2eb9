//! Carries our types in and out of `jsonb` and `text` columns, so that they need know nothing of sqlx.
//!
//! `query_as!` calls `into` on each column. So `status AS "status: Word<Status>"` fills a field of type `Status`,
//! once that type is listed at the end of this file.

use std::collections::BTreeSet;

use model::typed::{TeamName, TopicId, TopicName};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::{self, StrDeserializer};
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArgumentBuffer, PgTypeInfo, PgValueRef};
use sqlx::{Decode, Encode, Postgres, Type, ValueRef};
use uuid::Uuid;

/// A value as `jsonb`. NULL reads as JSON's null, so a nullable column is `"name!: Json<Option<T>>"`.
#[derive(Debug)]
pub struct Json<T>(pub T);

impl<T> Type<Postgres> for Json<T> {
    fn type_info() -> PgTypeInfo {
        <sqlx::types::Json<T> as Type<Postgres>>::type_info()
    }
}

impl<T: Serialize> Encode<'_, Postgres> for Json<T> {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        Encode::<Postgres>::encode(sqlx::types::Json(&self.0), buffer)
    }
}

impl<T: DeserializeOwned + 'static> Decode<'_, Postgres> for Json<T> {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        if value.is_null() {
            return Ok(Self(serde_json::from_str("null")?));
        }
        Ok(Self(<sqlx::types::Json<T> as Decode<Postgres>>::decode(value)?.0))
    }
}

/// A field-less enum, read from `text` by the spelling that it has in JSON.
#[derive(Debug)]
pub struct Word<T>(pub T);

impl<T> Type<Postgres> for Word<T> {
    fn type_info() -> PgTypeInfo {
        <str as Type<Postgres>>::type_info()
    }
}

impl<T: DeserializeOwned> Decode<'_, Postgres> for Word<T> {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self(T::deserialize(StrDeserializer::<value::Error>::new(value.as_str()?))?))
    }
}

/// A typed name or id from a nullable column: `team AS "team!: Maybe<TeamName>"`.
#[derive(Debug)]
pub struct Maybe<T>(pub Option<T>);

macro_rules! nullable {
    ($($typed:ty: $plain:ty),+) => {$(
        impl Type<Postgres> for Maybe<$typed> {
            fn type_info() -> PgTypeInfo {
                <$plain as Type<Postgres>>::type_info()
            }
        }

        impl Decode<'_, Postgres> for Maybe<$typed> {
            fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
                Ok(Self(<Option<$plain> as Decode<Postgres>>::decode(value)?.map(<$typed>::from)))
            }
        }

        impl From<Maybe<$typed>> for Option<$typed> {
            fn from(column: Maybe<$typed>) -> Self {
                column.0
            }
        }
    )+};
}

nullable!(TeamName: String, TopicName: String, TopicId: Uuid);

/// Typed ids, to bind as `uuid[]`.
pub fn uuids(ids: &[impl Copy + Into<Uuid>]) -> Vec<Uuid> {
    ids.iter().map(|id| (*id).into()).collect()
}

/// Typed names, to bind as `text[]`.
pub fn texts(names: &[impl AsRef<str>]) -> Vec<&str> {
    names.iter().map(AsRef::as_ref).collect()
}

/// The orphan rule forbids one impl for every `T`.
macro_rules! unwraps {
    ($wrapper:ident: $($inner:ty),+ $(,)?) => {$(
        impl From<$wrapper<$inner>> for $inner {
            fn from(column: $wrapper<$inner>) -> Self {
                column.0
            }
        }
    )+};
}

unwraps!(Word:
    crate::targets::Audience,
    crate::targets::Channel, crate::search::Kind,
    engine::request::RequestState,
    model::acl::Operation,
    model::acl::Pattern,
    model::acl::Permission,
    model::acl::Resource,
    model::pipeline::Platform,
    model::record::GrantStatus,
    model::record::Status,
);

unwraps!(Json:
    BTreeSet<model::acl::Rule>,
    Option<clients::kafka::KafkaError>,
    Option<crate::sessions::Flash>,
    Option<model::record::Hold>, Option<model::service::Membership>, model::about::About, Option<model::retirement::Deprecation>, Vec<model::record::Block>, model::retirement::Deprecation, model::review::ReviewTerms, model::review::ReviewedGrant, Option<model::review::Ruling>, Option<model::about::Classification>, model::health::Health, model::health::Disks,
    Option<model::record::ManagedBy>,
    Vec<engine::Line>,
    Vec<engine::request::Approval>,
    Vec<model::record::Credential>,
    Vec<model::topic::Delta>,
    Option<engine::Relabel>,
    Vec<engine::Effect>,
    engine::Work,
    engine::drift::Drift,
    model::cluster::ClusterFacts,
    model::configs::Configs,
    model::grant::GrantSpec,
    model::identity::Groups,
    model::quota::Quota,
    model::reading::Holder,
    model::lag::GroupLag,
    BTreeSet<model::alert::Alert>,
    model::usage::Reading,
);
