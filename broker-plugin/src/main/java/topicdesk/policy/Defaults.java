package topicdesk.policy;

import java.util.HashMap;
import java.util.Map;

/** What a topic gets for a setting that it leaves out, as far as a node's own settings tell. */
final class Defaults {
    // A topic's key, the broker setting behind it, and Kafka's built-in value.
    private static final String[][] PLAIN = {
        {"partitions", "num.partitions", "1"},
        {"replication_factor", "default.replication.factor", "1"},
        {"cleanup.policy", "log.cleanup.policy", "delete"},
        {"compression.type", "compression.type", "producer"},
        {"max.message.bytes", "message.max.bytes", "1048588"},
        {"min.insync.replicas", "min.insync.replicas", "1"},
        {"retention.bytes", "log.retention.bytes", "-1"},
        {"segment.bytes", "log.segment.bytes", "1073741824"},
    };

    private Defaults() {}

    static Map<String, String> of(Map<String, ?> settings) {
        Map<String, String> defaults = new HashMap<>();
        for (String[] row : PLAIN) {
            defaults.put(row[0], text(settings, row[1], row[2]));
        }
        long minutes = number(settings, "log.retention.minutes", number(settings, "log.retention.hours", 168) * 60);
        long retention = number(settings, "log.retention.ms", minutes * 60_000);
        defaults.put("retention.ms", String.valueOf(Math.max(retention, -1)));
        return defaults;
    }

    private static long number(Map<String, ?> settings, String name, long otherwise) {
        return Long.parseLong(text(settings, name, String.valueOf(otherwise)));
    }

    private static String text(Map<String, ?> settings, String name, String otherwise) {
        Object value = settings.get(name);
        return value == null ? otherwise : value.toString().trim();
    }
}
