package topicdesk.policy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses new topics that break a cluster's name pattern or ranges. */
public final class TopicPolicy implements CreateTopicPolicy {
    private static final String PREFIX = "topicdesk.policy.";
    // Named one by one, since any client may choose a name that starts with two underscores.
    private static final Set<String> INTERNAL =
            Set.of("__consumer_offsets", "__transaction_state", "__share_group_state", "__remote_log_metadata");

    private final Map<String, Range> ranges = new TreeMap<>();
    private final Set<String> exemptPrefixes = new TreeSet<>();
    private Pattern namePattern;
    private Map<String, String> defaults = Map.of();

    /** Kafka makes one, and then calls {@link #configure} with the node's settings. */
    public TopicPolicy() {}

    @Override
    public void configure(Map<String, ?> settings) {
        defaults = Defaults.of(settings);
        settings.forEach((name, value) -> {
            if (name.startsWith(PREFIX)) {
                try {
                    set(name.substring(PREFIX.length()), String.valueOf(value).trim());
                } catch (PatternSyntaxException wrong) {
                    throw new ConfigException(name, value, wrong.getDescription());
                } catch (IllegalArgumentException wrong) {
                    throw new ConfigException(name, value, wrong.getMessage());
                }
            }
        });
    }

    private void set(String name, String value) {
        if (name.equals("name.pattern")) {
            namePattern = Pattern.compile(value);
        } else if (name.equals("exempt.prefixes")) {
            exemptPrefixes.addAll(Range.items(value, ","));
        } else {
            int dot = name.lastIndexOf('.');
            if (dot < 1) {
                throw new IllegalArgumentException("the plug-in has no such setting");
            }
            ranges.computeIfAbsent(name.substring(0, dot), Range::new).set(name.substring(dot + 1), value);
        }
    }

    @Override
    public void validate(RequestMetadata request) {
        String topic = request.topic();
        if (INTERNAL.contains(topic) || exemptPrefixes.stream().anyMatch(topic::startsWith)) {
            return;
        }
        List<String> broken = new ArrayList<>();
        if (namePattern != null && !namePattern.matcher(topic).matches()) {
            broken.add("The broker's policy wants names that match " + namePattern + ", and " + topic + " doesn't.");
        }
        ranges.forEach((key, range) -> {
            for (String value : values(request, key)) {
                if (!range.allows(value)) {
                    broken.add("The broker's policy wants " + key + " to be " + range + ", and it would be " + value + ".");
                }
            }
        });
        if (!broken.isEmpty()) {
            throw new PolicyViolationException(String.join(" ", broken));
        }
    }

    /** What the topic would have for a key. Empty when it follows a default that can't be known here. */
    private Set<String> values(RequestMetadata request, String key) {
        Map<Integer, List<Integer>> manual = request.replicasAssignments();
        boolean assigned = manual != null && !manual.isEmpty();
        Set<String> values = new TreeSet<>();
        Object asked;
        if (key.equals("partitions")) {
            asked = assigned ? Integer.valueOf(manual.size()) : positive(request.numPartitions());
        } else if (key.equals("replication_factor")) {
            if (assigned) {
                manual.values().forEach(replicas -> values.add(String.valueOf(replicas.size())));
                return values;
            }
            asked = positive(request.replicationFactor());
        } else {
            asked = request.configs().get(key);
        }
        Object effective = asked != null ? asked : defaults.get(key);
        return effective == null ? Set.of() : Set.of(effective.toString().trim());
    }

    /** A client asks for the default with -1, or with nothing. */
    private static Number positive(Number count) {
        return count != null && count.intValue() > 0 ? count : null;
    }

    @Override
    public void close() {}
}
