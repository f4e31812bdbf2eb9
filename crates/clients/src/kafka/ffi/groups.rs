//! Listing, describing and deleting consumer groups.

use std::collections::{BTreeMap, BTreeSet};

use model::activity::GroupState;
use model::lag::Member;

use super::offsets::read_list;
use super::{Admin, Owned, Result, c_string, items, lent_error, pointers, raw, sys, text};

#[derive(Debug, Clone)]
pub struct Group {
    pub name: String,
    /// `None` for a consumer group. Otherwise `share`, `streams`, `connect` or another program's own.
    pub protocol: Option<String>,
    pub state: GroupState,
    /// Kafka's list of a share group's is out of reach.
    pub members: Vec<Member>,
    /// The topics that its members are reading now.
    pub assigned: BTreeSet<String>,
}

fn state(code: i32) -> GroupState {
    match code {
        1 | 2 => GroupState::Rebalancing,
        3 => GroupState::Stable,
        4 | 5 => GroupState::Empty,
        _ => GroupState::Unknown,
    }
}

unsafe fn member(description: *const sys::rd_kafka_MemberDescription_t) -> Member {
    unsafe {
        let (assignment, mut partitions) = (sys::rd_kafka_MemberDescription_assignment(description), BTreeMap::new());
        if !assignment.is_null() {
            for one in read_list(sys::rd_kafka_MemberAssignment_partitions(assignment)).into_iter().flatten() {
                partitions.entry(one.topic).or_insert_with(Vec::new).push(one.partition);
            }
        }
        Member {
            id: text(sys::rd_kafka_MemberDescription_consumer_id(description)).unwrap_or_default(),
            client_id: text(sys::rd_kafka_MemberDescription_client_id(description)).unwrap_or_default(),
            host: text(sys::rd_kafka_MemberDescription_host(description)).unwrap_or_default(),
            partitions,
        }
    }
}

impl Admin {
    /// Names and states. It fails unless every broker answered, since each knows only its own groups.
    pub fn list_groups(&self) -> Result<Vec<Group>> {
        unsafe {
            let event =
                self.call(false, |client, options, queue| sys::rd_kafka_ListConsumerGroups(client, options, queue))?;
            items(|n| sys::rd_kafka_ListConsumerGroups_result_errors(event.ptr, n).cast_const())
                .into_iter()
                .try_for_each(|e| lent_error(e))?;
            let group = |listing| Group {
                name: text(sys::rd_kafka_ConsumerGroupListing_group_id(listing)).unwrap_or_default(),
                state: state(raw::rd_kafka_ConsumerGroupListing_state(listing)),
                protocol: None,
                members: Vec::new(),
                assigned: BTreeSet::new(),
            };
            Ok(items(|n| sys::rd_kafka_ListConsumerGroups_result_valid(event.ptr, n).cast_const())
                .into_iter()
                .map(group)
                .collect())
        }
    }

    /// The broker refuses this while the group has members.
    pub fn delete_group(&self, name: &str) -> Result<()> {
        self.on_coordinators(|admin| unsafe {
            let groups = [Owned::new(
                sys::rd_kafka_DeleteGroup_new(c_string(name)?.as_ptr()),
                sys::rd_kafka_DeleteGroup_destroy,
            )?];
            let event = admin.call(false, |client, options, queue| {
                sys::rd_kafka_DeleteGroups(client, pointers(&groups).as_mut_ptr(), 1, options, queue);
            })?;
            let results = items(|n| sys::rd_kafka_DeleteGroups_result_groups(event.ptr, n).cast_const());
            results.into_iter().try_for_each(|result| lent_error(sys::rd_kafka_group_result_error(result)))
        })
    }

    pub fn describe_groups(&self, names: &[String]) -> Result<Vec<Result<Group>>> {
        self.on_coordinators(|admin| admin.ask_about_groups(names))
    }

    fn ask_about_groups(&self, names: &[String]) -> Result<Vec<Result<Group>>> {
        let names = names.iter().map(|name| c_string(name)).collect::<Result<Vec<_>>>()?;
        let mut name_pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        unsafe {
            let event = self.call(false, |client, options, queue| {
                sys::rd_kafka_DescribeConsumerGroups(client, name_pointers.as_mut_ptr(), names.len(), options, queue);
            })?;
            let group = |description| {
                lent_error(sys::rd_kafka_ConsumerGroupDescription_error(description))?;
                let count = sys::rd_kafka_ConsumerGroupDescription_member_count(description);
                let members = Vec::from_iter(
                    (0..count).map(|n| member(sys::rd_kafka_ConsumerGroupDescription_member(description, n))),
                );
                Ok(Group {
                    name: text(sys::rd_kafka_ConsumerGroupDescription_group_id(description)).unwrap_or_default(),
                    state: state(raw::rd_kafka_ConsumerGroupDescription_state(description)),
                    protocol: None,
                    assigned: members.iter().flat_map(|member| member.partitions.keys().cloned()).collect(),
                    members,
                })
            };
            Ok(items(|n| sys::rd_kafka_DescribeConsumerGroups_result_groups(event.ptr, n).cast_const())
                .into_iter()
                .map(group)
                .collect())
        }
    }
}
