//! Describing, creating and deleting ACLs.

use std::ffi::c_char;
use std::ptr::{null, null_mut};

use model::acl::{Acl, Operation, Pattern, Permission, Resource, Rule};
use sys::rd_kafka_AclOperation_t::{self as COperation, *};
use sys::rd_kafka_AclPermissionType_t::{self as CPermission, *};
use sys::rd_kafka_ResourcePatternType_t::{self as CPattern, *};
use sys::rd_kafka_ResourceType_t::{self as CResource, *};

use super::{Admin, KafkaError, Owned, Result, c_string, items, lent_error, paired, pointers, raw, sys, text};

const RESOURCES: [(Resource, CResource); 4] = [
    (Resource::Topic, RD_KAFKA_RESOURCE_TOPIC),
    (Resource::Group, RD_KAFKA_RESOURCE_GROUP),
    (Resource::Cluster, RD_KAFKA_RESOURCE_BROKER),
    (Resource::TransactionalId, RD_KAFKA_RESOURCE_TRANSACTIONAL_ID),
];
const PATTERNS: [(Pattern, CPattern); 2] =
    [(Pattern::Literal, RD_KAFKA_RESOURCE_PATTERN_LITERAL), (Pattern::Prefixed, RD_KAFKA_RESOURCE_PATTERN_PREFIXED)];
const PERMISSIONS: [(Permission, CPermission); 2] =
    [(Permission::Allow, RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW), (Permission::Deny, RD_KAFKA_ACL_PERMISSION_TYPE_DENY)];
const OPERATIONS: [(Operation, COperation); 11] = [
    (Operation::All, RD_KAFKA_ACL_OPERATION_ALL),
    (Operation::Read, RD_KAFKA_ACL_OPERATION_READ),
    (Operation::Write, RD_KAFKA_ACL_OPERATION_WRITE),
    (Operation::Create, RD_KAFKA_ACL_OPERATION_CREATE),
    (Operation::Delete, RD_KAFKA_ACL_OPERATION_DELETE),
    (Operation::Alter, RD_KAFKA_ACL_OPERATION_ALTER),
    (Operation::Describe, RD_KAFKA_ACL_OPERATION_DESCRIBE),
    (Operation::ClusterAction, RD_KAFKA_ACL_OPERATION_CLUSTER_ACTION),
    (Operation::DescribeConfigs, RD_KAFKA_ACL_OPERATION_DESCRIBE_CONFIGS),
    (Operation::AlterConfigs, RD_KAFKA_ACL_OPERATION_ALTER_CONFIGS),
    (Operation::IdempotentWrite, RD_KAFKA_ACL_OPERATION_IDEMPOTENT_WRITE),
];

fn to_c<Ours: PartialEq, C: Copy>(table: &[(Ours, C)], ours: Ours) -> Result<C> {
    let found = table.iter().find(|(candidate, _)| *candidate == ours);
    found.map(|(_, c)| *c).ok_or_else(|| KafkaError::invalid("The Kafka client can't write this kind of ACL."))
}

macro_rules! from_c {
    ($table:expr, $code:expr) => {{
        let code = $code;
        $table.iter().find(|(_, c)| *c as i32 == code).map(|(ours, _)| *ours)
    }};
}

type Binding = sys::rd_kafka_AclBinding_t;
type Constructor = unsafe extern "C" fn(
    CResource,
    *const c_char,
    CPattern,
    *const c_char,
    *const c_char,
    COperation,
    CPermission,
    *mut c_char,
    usize,
) -> *mut Binding;

/// A binding or a filter with all seven fields set, so that a filter matches this ACL alone.
fn exactly(acl: &Acl, new: Constructor) -> Result<Owned<Binding>> {
    let rule = &acl.rule;
    let (name, principal, host) = (c_string(&rule.name)?, c_string(&acl.principal)?, c_string(&rule.host)?);
    let (resource, pattern) = (to_c(&RESOURCES, rule.resource)?, to_c(&PATTERNS, rule.pattern)?);
    let (operation, permission) = (to_c(&OPERATIONS, rule.operation)?, to_c(&PERMISSIONS, rule.permission)?);
    unsafe {
        let binding = new(
            resource,
            name.as_ptr(),
            pattern,
            principal.as_ptr(),
            host.as_ptr(),
            operation,
            permission,
            null_mut(),
            0,
        );
        Owned::new(binding, sys::rd_kafka_AclBinding_destroy)
    }
}

unsafe fn read(binding: *const Binding) -> Option<Acl> {
    unsafe {
        let rule = Rule {
            resource: from_c!(RESOURCES, raw::rd_kafka_AclBinding_restype(binding)).unwrap_or(Resource::Other),
            name: text(sys::rd_kafka_AclBinding_name(binding))?,
            pattern: from_c!(PATTERNS, raw::rd_kafka_AclBinding_resource_pattern_type(binding))?,
            operation: from_c!(OPERATIONS, raw::rd_kafka_AclBinding_operation(binding)).unwrap_or(Operation::Other),
            permission: from_c!(PERMISSIONS, raw::rd_kafka_AclBinding_permission_type(binding))?,
            host: text(sys::rd_kafka_AclBinding_host(binding))?,
        };
        Some(Acl { principal: text(sys::rd_kafka_AclBinding_principal(binding))?, rule })
    }
}

impl Admin {
    /// Every ACL, or one principal's. A denial comes back as an empty list.
    /// With a topic, only those that cover it: by name, by prefix or by wildcard.
    pub fn describe_acls(&self, principal: Option<&str>, topic: Option<&str>) -> Result<Vec<Acl>> {
        let topic = topic.map(c_string).transpose()?;
        let (resource, name, pattern) = match &topic {
            Some(topic) => (RD_KAFKA_RESOURCE_TOPIC, topic.as_ptr(), RD_KAFKA_RESOURCE_PATTERN_MATCH),
            None => (RD_KAFKA_RESOURCE_ANY, null(), RD_KAFKA_RESOURCE_PATTERN_ANY),
        };
        let principal = principal.map(c_string).transpose()?;
        let principal_pointer = principal.as_ref().map_or(null(), |principal| principal.as_ptr());
        unsafe {
            let (operation, permission) = (RD_KAFKA_ACL_OPERATION_ANY, RD_KAFKA_ACL_PERMISSION_TYPE_ANY);
            let filter = sys::rd_kafka_AclBindingFilter_new(
                resource,
                name,
                pattern,
                principal_pointer,
                null(),
                operation,
                permission,
                null_mut(),
                0,
            );
            let filter = Owned::new(filter, sys::rd_kafka_AclBinding_destroy)?;
            let event = self
                .call(false, |client, options, queue| sys::rd_kafka_DescribeAcls(client, filter.ptr, options, queue))?;
            Ok(items(|n| sys::rd_kafka_DescribeAcls_result_acls(event.ptr, n).cast_const())
                .into_iter()
                .filter_map(|b| read(b))
                .collect())
        }
    }

    pub fn create_acls(&self, acls: &[Acl]) -> Result<Vec<Result<()>>> {
        let requests = acls.iter().map(|acl| exactly(acl, sys::rd_kafka_AclBinding_new)).collect::<Result<Vec<_>>>()?;
        unsafe {
            let event = self.call(false, |client, options, queue| {
                sys::rd_kafka_CreateAcls(client, pointers(&requests).as_mut_ptr(), requests.len(), options, queue);
            })?;
            let results = items(|n| sys::rd_kafka_CreateAcls_result_acls(event.ptr, n).cast_const());
            paired(
                results.into_iter().map(|result| lent_error(sys::rd_kafka_acl_result_error(result))).collect(),
                acls.len(),
            )
        }
    }

    pub fn delete_acls(&self, acls: &[Acl]) -> Result<Vec<Result<()>>> {
        let requests =
            acls.iter().map(|acl| exactly(acl, sys::rd_kafka_AclBindingFilter_new)).collect::<Result<Vec<_>>>()?;
        unsafe {
            let event = self.call(false, |client, options, queue| {
                sys::rd_kafka_DeleteAcls(client, pointers(&requests).as_mut_ptr(), requests.len(), options, queue);
            })?;
            let one = |response| {
                lent_error(sys::rd_kafka_DeleteAcls_result_response_error(response))?;
                let matches =
                    items(|n| sys::rd_kafka_DeleteAcls_result_response_matching_acls(response, n).cast_const());
                matches.into_iter().try_for_each(|binding| lent_error(sys::rd_kafka_AclBinding_error(binding)))
            };
            let responses = items(|n| sys::rd_kafka_DeleteAcls_result_responses(event.ptr, n).cast_const());
            paired(responses.into_iter().map(one).collect(), acls.len())
        }
    }
}
