//! Creating, describing, growing and deleting topics, and describing the cluster.

use std::ptr::null_mut;

use model::cluster::Broker;
use model::topic::{LiveTopic, Partition, TopicSpec};

use super::{
    Admin, KafkaError, Owned, Result, c_string, given_error, items, lent_error, outcome, paired, pointers, raw, sys,
    text,
};

/// The brokers, and what the signed-in principal may do to the cluster.
#[derive(Debug, Clone)]
pub struct ClusterAccess {
    /// Kafka's id of the cluster.
    pub id: Option<String>,
    pub brokers: Vec<Broker>,
    pub may_describe: bool,
    pub may_alter: bool,
    pub may_alter_configs: bool,
}

unsafe fn topic_outcomes(results: Vec<*const sys::rd_kafka_topic_result_t>, asked: usize) -> Result<Vec<Result<()>>> {
    let one = |result| unsafe {
        outcome(raw::rd_kafka_topic_result_error(result), sys::rd_kafka_topic_result_error_string(result))
    };
    paired(results.into_iter().map(one).collect(), asked)
}

unsafe fn node_ids(nodes: Vec<*const sys::rd_kafka_Node_t>) -> Vec<i32> {
    nodes.into_iter().map(|node| unsafe { sys::rd_kafka_Node_id(node) }).collect()
}

unsafe fn partition(info: *const sys::rd_kafka_TopicPartitionInfo_t) -> Partition {
    unsafe {
        let leader = sys::rd_kafka_TopicPartitionInfo_leader(info);
        Partition {
            id: sys::rd_kafka_TopicPartitionInfo_partition(info),
            leader: (!leader.is_null()).then(|| sys::rd_kafka_Node_id(leader)).filter(|id| *id >= 0),
            replicas: node_ids(items(|n| sys::rd_kafka_TopicPartitionInfo_replicas(info, n).cast_const())),
            in_sync: node_ids(items(|n| sys::rd_kafka_TopicPartitionInfo_isr(info, n).cast_const())),
        }
    }
}

unsafe fn live_topic(description: *const sys::rd_kafka_TopicDescription_t) -> Result<LiveTopic> {
    unsafe {
        lent_error(sys::rd_kafka_TopicDescription_error(description))?;
        let uuid = sys::rd_kafka_TopicDescription_topic_id(description);
        let is_set =
            sys::rd_kafka_Uuid_most_significant_bits(uuid) | sys::rd_kafka_Uuid_least_significant_bits(uuid) != 0;
        // Kafka's own tools print ids in the URL-safe alphabet.
        let id = text(sys::rd_kafka_Uuid_base64str(uuid))
            .filter(|_| is_set)
            .map(|id| id.replace('+', "-").replace('/', "_"));
        let infos = items(|n| sys::rd_kafka_TopicDescription_partitions(description, n).cast_const());
        let mut partitions: Vec<Partition> = infos.into_iter().map(|info| partition(info)).collect();
        partitions.sort_by_key(|p| p.id);
        Ok(LiveTopic { id, partitions, ..LiveTopic::default() })
    }
}

impl Admin {
    /// The id of the cluster that answers now. It asks about a topic that nobody has, since librdkafka aborts on
    /// an answer with neither brokers nor topics, which a cluster gives while all its brokers are fenced.
    pub fn roll_call(&self) -> Result<Option<String>> {
        self.describe_topics(&["__topicdesk_roll_call".into()])?;
        if unsafe { sys::rd_kafka_controllerid(self.native(), 0) } < 0 {
            return Err(KafkaError::unanswered("None of the cluster's brokers is in service."));
        }
        Ok(self.cluster_id())
    }

    /// It is safe only while a broker is in service, so a [`Self::roll_call`] does where it is enough.
    pub fn describe_cluster(&self) -> Result<ClusterAccess> {
        use sys::rd_kafka_AclOperation_t::{
            RD_KAFKA_ACL_OPERATION_ALTER, RD_KAFKA_ACL_OPERATION_ALTER_CONFIGS, RD_KAFKA_ACL_OPERATION_DESCRIBE,
        };
        let id = self.roll_call()?;
        unsafe {
            let mut asked = Ok(());
            let event = self.call(false, |client, options, queue| {
                asked = given_error(sys::rd_kafka_AdminOptions_set_include_authorized_operations(options, 1));
                sys::rd_kafka_DescribeCluster(client, options, queue);
            })?;
            asked?;
            let nodes = items(|n| sys::rd_kafka_DescribeCluster_result_nodes(event.ptr, n).cast_const());
            let broker = |node| Broker { id: sys::rd_kafka_Node_id(node), rack: text(sys::rd_kafka_Node_rack(node)) };
            let mut brokers: Vec<Broker> = nodes.into_iter().map(broker).collect();
            brokers.sort_by_key(|broker| broker.id);
            let allowed = items(|n| raw::rd_kafka_DescribeCluster_result_authorized_operations(event.ptr, n));
            Ok(ClusterAccess {
                id,
                brokers,
                may_describe: allowed.contains(&(RD_KAFKA_ACL_OPERATION_DESCRIBE as i32)),
                may_alter: allowed.contains(&(RD_KAFKA_ACL_OPERATION_ALTER as i32)),
                may_alter_configs: allowed.contains(&(RD_KAFKA_ACL_OPERATION_ALTER_CONFIGS as i32)),
            })
        }
    }

    /// Ids and partitions by name, without configs.
    pub fn describe_topics(&self, names: &[String]) -> Result<Vec<(String, Result<LiveTopic>)>> {
        let names = names.iter().map(|name| c_string(name)).collect::<Result<Vec<_>>>()?;
        let mut name_pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        unsafe {
            let collection = sys::rd_kafka_TopicCollection_of_topic_names(name_pointers.as_mut_ptr(), names.len());
            let collection = Owned::new(collection, sys::rd_kafka_TopicCollection_destroy)?;
            let event = self.call(false, |client, options, queue| {
                sys::rd_kafka_DescribeTopics(client, collection.ptr, options, queue)
            })?;
            let found = items(|n| sys::rd_kafka_DescribeTopics_result_topics(event.ptr, n).cast_const());
            let named = |d| (text(sys::rd_kafka_TopicDescription_name(d)).unwrap_or_default(), live_topic(d));
            paired(found.into_iter().map(named).collect(), names.len())
        }
    }

    pub fn create_topics(&self, topics: &[(String, TopicSpec)], validate_only: bool) -> Result<Vec<Result<()>>> {
        unsafe {
            let mut requests = Vec::new();
            for (name, spec) in topics {
                let topic = sys::rd_kafka_NewTopic_new(
                    c_string(name)?.as_ptr(),
                    spec.partitions,
                    spec.replication_factor,
                    null_mut(),
                    0,
                );
                let topic = Owned::new(topic, sys::rd_kafka_NewTopic_destroy)?;
                for (key, value) in &spec.configs {
                    let code = sys::rd_kafka_NewTopic_set_config(
                        topic.ptr,
                        c_string(key)?.as_ptr(),
                        c_string(value)?.as_ptr(),
                    );
                    outcome(code as i32, std::ptr::null())?;
                }
                requests.push(topic);
            }
            let event = self.call(validate_only, |client, options, queue| {
                sys::rd_kafka_CreateTopics(client, pointers(&requests).as_mut_ptr(), requests.len(), options, queue);
            })?;
            topic_outcomes(items(|n| sys::rd_kafka_CreateTopics_result_topics(event.ptr, n).cast_const()), topics.len())
        }
    }

    pub fn add_partitions(&self, totals: &[(String, i32)], validate_only: bool) -> Result<Vec<Result<()>>> {
        unsafe {
            let request = |(name, total): &(String, i32)| {
                Owned::new(
                    sys::rd_kafka_NewPartitions_new(c_string(name)?.as_ptr(), *total as usize, null_mut(), 0),
                    sys::rd_kafka_NewPartitions_destroy,
                )
            };
            let requests = totals.iter().map(request).collect::<Result<Vec<_>>>()?;
            let event = self.call(validate_only, |client, options, queue| {
                sys::rd_kafka_CreatePartitions(
                    client,
                    pointers(&requests).as_mut_ptr(),
                    requests.len(),
                    options,
                    queue,
                );
            })?;
            topic_outcomes(
                items(|n| sys::rd_kafka_CreatePartitions_result_topics(event.ptr, n).cast_const()),
                totals.len(),
            )
        }
    }

    pub fn delete_topics(&self, names: &[String]) -> Result<Vec<Result<()>>> {
        unsafe {
            let request = |name: &String| {
                Owned::new(sys::rd_kafka_DeleteTopic_new(c_string(name)?.as_ptr()), sys::rd_kafka_DeleteTopic_destroy)
            };
            let requests = names.iter().map(request).collect::<Result<Vec<_>>>()?;
            let event = self.call(false, |client, options, queue| {
                sys::rd_kafka_DeleteTopics(client, pointers(&requests).as_mut_ptr(), requests.len(), options, queue);
            })?;
            topic_outcomes(items(|n| sys::rd_kafka_DeleteTopics_result_topics(event.ptr, n).cast_const()), names.len())
        }
    }
}
