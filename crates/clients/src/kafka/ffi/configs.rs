//! Reading configs, and changing them one key at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;

use sys::rd_kafka_AlterConfigOpType_t::{RD_KAFKA_ALTER_CONFIG_OP_TYPE_DELETE, RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET};
use sys::rd_kafka_ResourceType_t::{RD_KAFKA_RESOURCE_BROKER, RD_KAFKA_RESOURCE_TOPIC};

use super::{Admin, Owned, Result, c_string, given_error, items, outcome, paired, pointers, raw, sys, text};

/// A request holds any number of topics, or one broker.
#[derive(Debug, Clone)]
pub enum ConfigTarget {
    Topic(String),
    Broker(i32),
}

#[derive(Debug, Clone)]
pub struct ConfigEntry {
    pub key: String,
    /// `None` where Kafka hides the value.
    pub value: Option<String>,
    /// Set on this very topic or broker.
    pub is_override: bool,
}

type Resource = Owned<sys::rd_kafka_ConfigResource_t>;

fn resource(target: &ConfigTarget) -> Result<Resource> {
    let (kind, name) = match target {
        ConfigTarget::Topic(name) => (RD_KAFKA_RESOURCE_TOPIC, c_string(name)?),
        ConfigTarget::Broker(id) => (RD_KAFKA_RESOURCE_BROKER, c_string(&id.to_string())?),
    };
    unsafe { Owned::new(sys::rd_kafka_ConfigResource_new(kind, name.as_ptr()), sys::rd_kafka_ConfigResource_destroy) }
}

unsafe fn resource_outcome(resource: *const sys::rd_kafka_ConfigResource_t) -> Result<()> {
    unsafe {
        outcome(raw::rd_kafka_ConfigResource_error(resource), sys::rd_kafka_ConfigResource_error_string(resource))
    }
}

impl Admin {
    /// Topics share their defaults, so each default comes only with the first target that has it.
    pub fn describe_configs(&self, targets: &[ConfigTarget]) -> Result<Vec<Result<Vec<ConfigEntry>>>> {
        let requests = targets.iter().map(resource).collect::<Result<Vec<_>>>()?;
        unsafe {
            let event = self.call(false, |client, options, queue| {
                sys::rd_kafka_DescribeConfigs(client, pointers(&requests).as_mut_ptr(), requests.len(), options, queue);
            })?;
            let found = paired(
                items(|n| sys::rd_kafka_DescribeConfigs_result_resources(event.ptr, n).cast_const()),
                targets.len(),
            )?;
            let mut defaults = BTreeSet::new();
            let entries = |(resource, target)| {
                resource_outcome(resource)?;
                let own_source = if matches!(target, &ConfigTarget::Topic(_)) { 1 } else { 2 };
                let entry = |entry| {
                    let key = sys::rd_kafka_ConfigEntry_name(entry);
                    let is_override = raw::rd_kafka_ConfigEntry_source(entry) == own_source;
                    (!key.is_null() && (is_override || defaults.insert(CStr::from_ptr(key).to_bytes()))).then(|| {
                        ConfigEntry {
                            key: text(key).unwrap_or_default(),
                            value: text(sys::rd_kafka_ConfigEntry_value(entry)),
                            is_override,
                        }
                    })
                };
                let all = items(|n| sys::rd_kafka_ConfigResource_configs(resource, n).cast_const());
                Ok(all.into_iter().filter_map(entry).collect())
            };
            Ok(found.into_iter().zip(targets).map(entries).collect())
        }
    }

    /// Sets each key, or with `None` removes it. Other keys are left as they are.
    pub fn alter_configs(
        &self,
        changes: &[(ConfigTarget, BTreeMap<String, Option<String>>)],
        validate_only: bool,
    ) -> Result<Vec<Result<()>>> {
        unsafe {
            let mut requests = Vec::new();
            for (target, values) in changes {
                let request = resource(target)?;
                for (key, value) in values {
                    let operation = if value.is_some() {
                        RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET
                    } else {
                        RD_KAFKA_ALTER_CONFIG_OP_TYPE_DELETE
                    };
                    let value = value.as_deref().map(c_string).transpose()?;
                    let value_pointer = value.as_ref().map_or(std::ptr::null(), |value| value.as_ptr());
                    given_error(sys::rd_kafka_ConfigResource_add_incremental_config(
                        request.ptr,
                        c_string(key)?.as_ptr(),
                        operation,
                        value_pointer,
                    ))?;
                }
                requests.push(request);
            }
            let event = self.call(validate_only, |client, options, queue| {
                sys::rd_kafka_IncrementalAlterConfigs(
                    client,
                    pointers(&requests).as_mut_ptr(),
                    requests.len(),
                    options,
                    queue,
                );
            })?;
            let found = items(|n| sys::rd_kafka_IncrementalAlterConfigs_result_resources(event.ptr, n).cast_const());
            paired(found.into_iter().map(|resource| resource_outcome(resource)).collect(), changes.len())
        }
    }
}
