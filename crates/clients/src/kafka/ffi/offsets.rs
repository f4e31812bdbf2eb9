//! Offsets of partitions, and those that groups have committed.

use super::{Admin, Owned, Result, Sent, c_string, items, lent_error, outcome, paired, pointers, sys, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Offset {
    pub topic: String,
    pub partition: i32,
    /// Negative where there is none.
    pub offset: i64,
    /// In milliseconds, for a query by time. Negative otherwise.
    pub timestamp: i64,
}

#[derive(Debug, Clone, Copy)]
pub enum OffsetQuery {
    Earliest,
    Latest,
    /// The end of what is committed, which an open transaction holds back.
    Stable,
    /// The message with the greatest timestamp.
    Newest,
    /// The first message at or after a time, in milliseconds.
    At(i64),
}

type List = sys::rd_kafka_topic_partition_list_t;

unsafe fn read_one(element: *const sys::rd_kafka_topic_partition_t) -> Result<Offset> {
    unsafe {
        // Through a raw pointer, since `err` is bound as an enum and may hold a code that it lacks.
        outcome((&raw const (*element).err).cast::<i32>().read(), std::ptr::null())?;
        Ok(Offset {
            topic: text((*element).topic).unwrap_or_default(),
            partition: (*element).partition,
            offset: (*element).offset,
            timestamp: -1,
        })
    }
}

pub(super) unsafe fn read_list(list: *const List) -> Vec<Result<Offset>> {
    if list.is_null() {
        return Vec::new();
    }
    unsafe { (0..(*list).cnt as usize).map(|i| read_one((*list).elems.add(i))).collect() }
}

fn new_list<'a>(entries: impl IntoIterator<Item = (&'a str, i32, i64)>) -> Result<Owned<List>> {
    unsafe {
        let list = Owned::new(sys::rd_kafka_topic_partition_list_new(0), sys::rd_kafka_topic_partition_list_destroy)?;
        for (topic, partition, offset) in entries {
            (*sys::rd_kafka_topic_partition_list_add(list.ptr, c_string(topic)?.as_ptr(), partition)).offset = offset;
        }
        Ok(list)
    }
}

unsafe fn group_offsets(results: Vec<*const sys::rd_kafka_group_result_t>) -> Result<Vec<Result<Offset>>> {
    let result = paired(results, 1)?[0];
    unsafe {
        lent_error(sys::rd_kafka_group_result_error(result))
            .map(|()| read_list(sys::rd_kafka_group_result_partitions(result)))
    }
}

impl Admin {
    pub fn list_offsets(&self, partitions: &[(String, i32)], query: OffsetQuery) -> Result<Vec<Result<Offset>>> {
        let wanted = match query {
            OffsetQuery::Latest | OffsetQuery::Stable => -1,
            OffsetQuery::Earliest => -2,
            OffsetQuery::Newest => -3,
            OffsetQuery::At(ms) => ms.max(0),
        };
        let list = new_list(partitions.iter().map(|(topic, partition)| (topic.as_str(), *partition, wanted)))?;
        self.ask_for_offsets(&list, matches!(query, OffsetQuery::Stable))
    }

    /// For each of these messages, the first of its partition that has a later time.
    pub fn later_offsets(&self, messages: &[Offset]) -> Result<Vec<Result<Offset>>> {
        let wanted = messages.iter().map(|one| (one.topic.as_str(), one.partition, one.timestamp.saturating_add(1)));
        self.ask_for_offsets(&new_list(wanted)?, false)
    }

    fn ask_for_offsets(&self, list: &Owned<List>, is_stable: bool) -> Result<Vec<Result<Offset>>> {
        unsafe {
            let event = self.call(false, |client, options, queue| {
                if is_stable {
                    let level = sys::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
                    let _ = super::given_error(sys::rd_kafka_AdminOptions_set_isolation_level(options, level));
                }
                sys::rd_kafka_ListOffsets(client, list.ptr, options, queue);
            })?;
            let one = |info| {
                let offset = read_one(sys::rd_kafka_ListOffsetsResultInfo_topic_partition(info))?;
                Ok(Offset { timestamp: sys::rd_kafka_ListOffsetsResultInfo_timestamp(info), ..offset })
            };
            Ok(items(|n| sys::rd_kafka_ListOffsets_result_infos(event.ptr, n).cast_const())
                .into_iter()
                .map(one)
                .collect())
        }
    }

    /// Each group's commits. A call takes one group, so all are sent before any is awaited.
    pub fn committed_offsets(&self, groups: &[String]) -> Result<Vec<Result<Vec<Offset>>>> {
        self.on_coordinators(|admin| admin.ask_for_commits(groups))
    }

    fn ask_for_commits(&self, groups: &[String]) -> Result<Vec<Result<Vec<Offset>>>> {
        let ask = |group: &String| unsafe {
            let request = sys::rd_kafka_ListConsumerGroupOffsets_new(c_string(group)?.as_ptr(), std::ptr::null());
            let requests = [Owned::new(request, sys::rd_kafka_ListConsumerGroupOffsets_destroy)?];
            self.send(false, |client, options, queue| {
                sys::rd_kafka_ListConsumerGroupOffsets(client, pointers(&requests).as_mut_ptr(), 1, options, queue);
            })
        };
        let read = |sent: Result<Sent>| unsafe {
            let event = sent?.answer()?;
            let offsets = group_offsets(items(|n| {
                sys::rd_kafka_ListConsumerGroupOffsets_result_groups(event.ptr, n).cast_const()
            }))?;
            Ok(offsets.into_iter().flatten().filter(|offset| offset.offset >= 0).collect())
        };
        let sent: Vec<Result<Sent>> = groups.iter().map(ask).collect();
        Ok(sent.into_iter().map(read).collect())
    }

    /// The broker refuses this while the group has members.
    pub fn commit_offsets(&self, group: &str, offsets: &[Offset]) -> Result<()> {
        self.on_coordinators(|admin| admin.ask_to_commit(group, offsets))
    }

    fn ask_to_commit(&self, group: &str, offsets: &[Offset]) -> Result<()> {
        let list = new_list(offsets.iter().map(|o| (o.topic.as_str(), o.partition, o.offset)))?;
        unsafe {
            let request = sys::rd_kafka_AlterConsumerGroupOffsets_new(c_string(group)?.as_ptr(), list.ptr);
            let requests = [Owned::new(request, sys::rd_kafka_AlterConsumerGroupOffsets_destroy)?];
            let event = self.call(false, |client, options, queue| {
                sys::rd_kafka_AlterConsumerGroupOffsets(client, pointers(&requests).as_mut_ptr(), 1, options, queue);
            })?;
            let results = group_offsets(items(|n| {
                sys::rd_kafka_AlterConsumerGroupOffsets_result_groups(event.ptr, n).cast_const()
            }))?;
            results.into_iter().try_for_each(|result| result.map(drop))
        }
    }
}
