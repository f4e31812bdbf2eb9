// Puts topics, ACLs and consumer groups on a cluster, and takes them off again.

import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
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
        // One group goes first. Until the offsets topic exists, every commit would keep asking for it to be made.
        commit(admin, topics.subList(0, 1), partitions);
        for (List<String> batch : Baseline.batches(topics, 250)) {
            commit(admin, batch, partitions);
        }
    }

    private static void commit(Admin admin, List<String> topics, int partitions) throws Exception {
        var commits = new ArrayList<KafkaFuture<Void>>();
        for (String topic : topics) {
            Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
            for (int partition = 0; partition < partitions; partition++) {
                offsets.put(new TopicPartition(topic, partition), new OffsetAndMetadata(0));
            }
            commits.add(admin.alterConsumerGroupOffsets("reader-of-" + topic, offsets).all());
        }
        for (KafkaFuture<Void> commit : commits) {
            commit.get();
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
