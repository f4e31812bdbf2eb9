//! Listing and describing consumer groups.

use std::collections::BTreeSet;

use model::activity::GroupState;

use super::offsets::read_list;
use super::{Admin, Result, c_string, items, lent_error, raw, sys, text};

#[derive(Debug, Clone)]
pub struct Group {
    pub name: String,
    /// `None` for a consumer group. Otherwise `share`, `streams`, `connect` or another program's own.
    pub protocol: Option<String>,
    pub state: GroupState,
    pub members: usize,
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
                members: 0,
                assigned: BTreeSet::new(),
            };
            Ok(items(|n| sys::rd_kafka_ListConsumerGroups_result_valid(event.ptr, n).cast_const())
                .into_iter()
                .map(group)
                .collect())
        }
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
                let members = sys::rd_kafka_ConsumerGroupDescription_member_count(description);
                let assigned = (0..members).flat_map(|i| {
                    let assignment = sys::rd_kafka_MemberDescription_assignment(
                        sys::rd_kafka_ConsumerGroupDescription_member(description, i),
                    );
                    if assignment.is_null() {
                        Vec::new()
                    } else {
                        read_list(sys::rd_kafka_MemberAssignment_partitions(assignment))
                    }
                });
                Ok(Group {
                    name: text(sys::rd_kafka_ConsumerGroupDescription_group_id(description)).unwrap_or_default(),
                    state: state(raw::rd_kafka_ConsumerGroupDescription_state(description)),
                    protocol: None,
                    members,
                    assigned: assigned.flatten().map(|offset| offset.topic).collect(),
                })
            };
            Ok(items(|n| sys::rd_kafka_DescribeConsumerGroups_result_groups(event.ptr, n).cast_const())
                .into_iter()
                .map(group)
                .collect())
        }
    }
}
