// The clusters that the jobs use, and what is on each. A cluster starts when a job first asks for it.

import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.ResourceType;

final class Clusters {
    static final int ESTATE_PARTITIONS = 4;
    static final int SMALL_ESTATE = 100;
    private static final int TOPICS_PER_APPLICATION = 20;
    static final String LARGE = "orders-dev";
    static final String SMALL = "refunds-dev";
    static final int FEW = 1000;

    private Clusters() {}

    static String topic(int number) {
        return "shop.orders-%05d-dev".formatted(number);
    }

    static List<String> topics(int count) {
        return IntStream.range(0, count).mapToObj(Clusters::topic).toList();
    }

    static String producer(int topic) {
        return "producer-" + topic / TOPICS_PER_APPLICATION;
    }

    /** One broker, for jobs that write. They wipe it first. */
    static Cluster scratch() throws Exception {
        return new Cluster("scratch", 1, 1000, Cluster.SUPER_USER).up(admin -> {});
    }

    /** One broker with topics of one partition and one config, and nothing else. */
    static Cluster plain(int topics) throws Exception {
        return new Cluster("plain-" + topics, 1, topics, Cluster.SUPER_USER)
                .up(admin -> Seed.topics(admin, topics(topics), 1));
    }

    /** One broker that is there to be frozen. */
    static Cluster bystander() throws Exception {
        return new Cluster("frozen", 1, 1, Cluster.SUPER_USER).up(admin -> Seed.topics(admin, List.of("audit-dev"), 1));
    }

    /** One broker, with a topic of many messages and one of few. */
    static Cluster messages(int count) throws Exception {
        var cluster = new Cluster("messages-" + count, 1, 100, Cluster.SUPER_USER);
        return cluster.up(admin -> {
            Seed.topics(admin, List.of(LARGE, SMALL), ESTATE_PARTITIONS);
            Seed.messages(cluster, LARGE, count);
            Seed.messages(cluster, SMALL, FEW);
        });
    }

    /** One broker with a hundred topics of few messages, for groups to be behind on. */
    static Cluster lagging() throws Exception {
        var cluster = new Cluster("lagging", 1, 1000, Cluster.SUPER_USER);
        return cluster.up(admin -> {
            Seed.topics(admin, topics(SMALL_ESTATE), ESTATE_PARTITIONS);
            for (String topic : topics(SMALL_ESTATE)) {
                Seed.messages(cluster, topic, FEW);
            }
        });
    }

    /** Each topic has four partitions, two ACLs and a consumer group. */
    static Cluster estate(int topics) throws Exception {
        int partitions = topics * ESTATE_PARTITIONS;
        // Three brokers keep 40,000 partitions within the usual limits on open files and memory maps.
        return new Cluster("estate-" + topics, topics > SMALL_ESTATE ? 3 : 1, partitions, "topicdesk").up(admin -> {
            Host.say("Creating %,d topics with %,d partitions".formatted(topics, partitions));
            Seed.topics(admin, topics(topics), ESTATE_PARTITIONS);
            Host.say("Creating %,d ACLs and %,d consumer groups".formatted(2 * topics, topics));
            var acls = Seed.portalAcls();
            for (int i = 0; i < topics; i++) {
                String consumer = "User:consumer-" + i / TOPICS_PER_APPLICATION;
                acls.add(Seed.allow("User:" + producer(i), AclOperation.WRITE, ResourceType.TOPIC, topic(i)));
                acls.add(Seed.allow(consumer, AclOperation.READ, ResourceType.TOPIC, topic(i)));
            }
            Seed.acls(admin, acls);
            Seed.groups(admin, topics(topics), ESTATE_PARTITIONS);
        });
    }
}
