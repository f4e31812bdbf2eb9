// The least that a JVM tool must do to plan or apply topics: a bare AdminClient.
//
// Usage: Baseline plan|apply CLIENT_PROPERTIES FILE_OF_TOPIC_NAMES PARTITIONS

import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.ConfigResource;

final class Baseline {
    static final String KEY = "retention.ms";
    static final String VALUE = "86400000";
    static final Map<String, String> CONFIGS = Map.of(KEY, VALUE);

    private Baseline() {}

    public static void main(String[] arguments) throws Exception {
        int partitions = Integer.parseInt(arguments[3]);
        try (Admin admin = Admin.create(load(Path.of(arguments[1])))) {
            Set<String> existing = admin.listTopics().names().get();
            var present = new ArrayList<String>();
            var missing = new ArrayList<NewTopic>();
            for (String name : Files.readAllLines(Path.of(arguments[2]))) {
                if (existing.contains(name)) {
                    present.add(name);
                } else {
                    missing.add(new NewTopic(name, partitions, (short) 1).configs(CONFIGS));
                }
            }
            int differing = present.isEmpty() ? 0 : differing(admin, present, partitions);
            if (arguments[0].equals("apply")) {
                for (List<NewTopic> batch : batches(missing, 2000)) {
                    admin.createTopics(batch).all().get();
                }
            }
            System.out.println("Found " + missing.size() + " missing and " + differing + " differing.");
        }
    }

    static int differing(Admin admin, List<String> names, int partitions) throws Exception {
        var topics = new ArrayList<ConfigResource>();
        for (String name : names) {
            topics.add(new ConfigResource(ConfigResource.Type.TOPIC, name));
        }
        var layouts = admin.describeTopics(names).allTopicNames();
        var configs = admin.describeConfigs(topics).all();
        int differing = 0;
        for (ConfigResource topic : topics) {
            if (layouts.get().get(topic.name()).partitions().size() != partitions
                    || !VALUE.equals(configs.get().get(topic).get(KEY).value())) {
                differing++;
            }
        }
        return differing;
    }

    static Properties load(Path file) throws IOException {
        var properties = new Properties();
        try (Reader reader = Files.newBufferedReader(file)) {
            properties.load(reader);
        }
        return properties;
    }

    static <T> List<List<T>> batches(List<T> all, int size) {
        var batches = new ArrayList<List<T>>();
        for (int start = 0; start < all.size(); start += size) {
            batches.add(all.subList(start, Math.min(all.size(), start + size)));
        }
        return batches;
    }
}
