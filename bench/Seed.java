// Puts topics, ACLs and consumer groups on a cluster, and takes them off again.

import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringSerializer;

final class Seed {
    private Seed() {}

    static void topics(Admin admin, List<String> names, int partitions) throws Exception {
        for (List<String> batch : Baseline.batches(names, 1000)) {
            admin.createTopics(batch.stream()
                    .map(name -> new NewTopic(name, partitions, (short) 1).configs(Baseline.CONFIGS))
                    .toList()).all().get();
            // A broker looks through all its logs for each topic's config, so it is quicker while there are few.
            Host.await("the topics to show", 900, 200, () -> admin.listTopics().names().get().containsAll(batch));
        }
        awaitLeaders(admin);
    }

    /** Waits until each partition has a leader, and its log exists. */
    static void awaitLeaders(Admin admin) throws Exception {
        Host.await("every partition to have a leader", 900, 500, () -> {
            try {
                var topics = admin.describeTopics(admin.listTopics().names().get()).allTopicNames().get().values();
                var partitions = topics.stream().flatMap(topic -> topic.partitions().stream()).toList();
                var brokers = admin.describeCluster().nodes().get().stream().map(Node::id).toList();
                long logs = admin.describeLogDirs(brokers).allDescriptions().get().values().stream()
                        .flatMap(folders -> folders.values().stream())
                        .flatMap(folder -> folder.replicaInfos().keySet().stream())
                        .filter(partition -> !partition.topic().startsWith("__"))
                        .count();
                return logs >= partitions.size()
                        && partitions.stream().allMatch(each -> each.leader() != null && !each.leader().isEmpty());
            } catch (ExecutionException failure) {
                if (failure.getCause() instanceof RetriableException) {
                    return false;
                }
                throw failure;
            }
        });
    }

    static AclBinding allow(String principal, AclOperation operation, ResourceType type, String name) {
        return new AclBinding(new ResourcePattern(type, name, PatternType.LITERAL),
                new AccessControlEntry(principal, "*", operation, AclPermissionType.ALLOW));
    }

    /** The rights that the docs ask for the portal. */
    static List<AclBinding> portalAcls() throws IOException {
        var acls = new ArrayList<AclBinding>();
        for (String line : Files.readAllLines(Host.ROOT.resolve("dev/kafka/portal-acls.txt"))) {
            String[] words = line.split("\\s+");
            for (int i = 3; i < words.length && !line.startsWith("#"); i++) {
                acls.add(allow(words[0], AclOperation.valueOf(words[i]), ResourceType.valueOf(words[1]), words[2]));
            }
        }
        return acls;
    }

    static void acls(Admin admin, List<AclBinding> acls) throws Exception {
        for (List<AclBinding> batch : Baseline.batches(acls, 5000)) {
            admin.createAcls(batch).all().get();
        }
    }

    /** For each topic, a group that has committed an offset on every partition. */
    static void groups(Admin admin, List<String> topics, int partitions) throws Exception {
        commit(admin, topics.stream().map(topic -> new Commit("reader-of-" + topic, topic, 0)).toList(), partitions);
    }

    /** Groups at many different offsets. Every other one is further on in each round. */
    static void laggards(Admin admin, int count, int round) throws Exception {
        var all = IntStream.range(0, count).mapToObj(i ->
                new Commit("laggard-" + i, Clusters.topic(i % Clusters.SMALL_ESTATE), i / 100 + i % 2 * round));
        commit(admin, all.toList(), Clusters.ESTATE_PARTITIONS);
    }

    private record Commit(String group, String topic, long offset) {}

    private static void commit(Admin admin, List<Commit> all, int partitions) throws Exception {
        // One group goes first. Until the offsets topic exists, every commit would keep asking for it to be made.
        var batches = new ArrayList<>(List.of(all.subList(0, 1)));
        batches.addAll(Baseline.batches(all, 250));
        for (List<Commit> batch : batches) {
            var commits = new ArrayList<KafkaFuture<Void>>();
            for (Commit one : batch) {
                Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
                for (int partition = 0; partition < partitions; partition++) {
                    offsets.put(new TopicPartition(one.topic, partition), new OffsetAndMetadata(one.offset));
                }
                commits.add(admin.alterConsumerGroupOffsets(one.group, offsets).all());
            }
            for (KafkaFuture<Void> commit : commits) {
                commit.get();
            }
        }
    }

    static String orderId(int number) {
        return "order-%07d".formatted(number);
    }

    /** JSON values of 200 bytes, with keys, spread evenly and not compressed. */
    static void messages(Cluster cluster, String topic, int count) throws IOException {
        var settings = Baseline.load(cluster.clientFile());
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            for (int i = 0; i < count; i++) {
                String start = """
                        {"order":{"id":"%s","amount":%d.%02d,"currency":"EUR"},"customer":{"id":%d,"country":"NL"},\
                        "status":"paid","items":[%d,%d],"note":\""""
                        .formatted(orderId(i), i % 500, i % 100, i % 9973, i % 71, i % 13);
                String value = start + "x".repeat(198 - start.length()) + "\"}";
                producer.send(new ProducerRecord<>(topic, i % Clusters.ESTATE_PARTITIONS, "c" + i % 9973, value));
            }
        }
    }

    /** Deletes all topics and ACLs of a one-broker cluster, and waits until their folders are gone. */
    static void wipe(Cluster cluster, Admin admin) throws Exception {
        // By principal, since the controller refuses to remove more than 10,000 ACLs at once.
        var acls = admin.describeAcls(AclBindingFilter.ANY).values().get();
        for (String principal : acls.stream().map(acl -> acl.entry().principal()).distinct().toList()) {
            var entries = new AccessControlEntryFilter(principal, null, AclOperation.ANY, AclPermissionType.ANY);
            admin.deleteAcls(List.of(new AclBindingFilter(ResourcePatternFilter.ANY, entries))).all().get();
        }
        for (List<String> batch : Baseline.batches(List.copyOf(admin.listTopics().names().get()), 1000)) {
            admin.deleteTopics(batch).all().get();
        }
        Host.await("deleted topics to go", 300, 100, () -> admin.listTopics().names().get().isEmpty()
                && Host.list(cluster.data(1)).stream().noneMatch(
                        path -> Files.isDirectory(path) && !path.getFileName().toString().startsWith("__")));
    }
}
