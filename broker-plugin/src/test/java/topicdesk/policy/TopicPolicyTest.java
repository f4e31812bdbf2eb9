package topicdesk.policy;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy.RequestMetadata;
import org.junit.jupiter.api.Test;

final class TopicPolicyTest {
    private static Map<String, String> pairs(String... lines) {
        Map<String, String> pairs = new HashMap<>();
        for (String line : lines) {
            String[] parts = line.split("=", 2);
            pairs.put(parts[0], parts[1]);
        }
        return pairs;
    }

    private static RequestMetadata topic(String name, String... configs) {
        return new RequestMetadata(name, 1, (short) 1, null, pairs(configs));
    }

    /** The refusal, or null. */
    private static String judge(RequestMetadata request, String... settings) {
        try (TopicPolicy policy = new TopicPolicy()) {
            policy.configure(pairs(settings));
            policy.validate(request);
            return null;
        } catch (PolicyViolationException refusal) {
            return refusal.getMessage();
        }
    }

    @Test
    void thePatternCoversTheWholeName() {
        String pattern = "topicdesk.policy.name.pattern=a|[a-z]+-dev";
        assertNull(judge(topic("orders-dev"), pattern));
        assertEquals(
                "The broker's policy wants names that match a|[a-z]+-dev, and a-dev2 doesn't.",
                judge(topic("a-dev2"), pattern));
    }

    @Test
    void onlyKafkasOwnTopicsAndListedPrefixesAreExempt() {
        String[] settings = {"topicdesk.policy.partitions.min=2", "topicdesk.policy.exempt.prefixes=app-, ,connect-"};
        assertNull(judge(topic("__consumer_offsets"), settings));
        assertNull(judge(topic("connect-status"), settings));
        assertNotNull(judge(topic("__mine"), settings));
        assertNotNull(judge(topic("apple"), settings));
    }

    @Test
    void foreverIsAboveEveryNumber() {
        String max = "topicdesk.policy.retention.ms.max=9223372036854775806";
        assertNull(judge(topic("t", "retention.ms=9223372036854775806"), max));
        assertNotNull(judge(topic("t", "retention.ms=9223372036854775807"), max));
        assertNotNull(judge(topic("t", "retention.ms= -1"), max));
        assertNull(judge(topic("t", "retention.ms=-1"), "topicdesk.policy.retention.ms.min=1000"));
        assertNull(judge(topic("t", "compression.gzip.level=-1"), "topicdesk.policy.compression.gzip.level.max=6"));
    }

    @Test
    void aSettingThatIsLeftOutIsJudgedByItsDefault() {
        String week = "topicdesk.policy.retention.ms.max=604800000";
        assertNull(judge(topic("t"), week));
        assertNotNull(judge(topic("t"), week, "log.retention.hours=169"));
        assertNotNull(judge(topic("t"), week, "log.retention.hours=-1"));
        assertNull(judge(topic("t"), week, "log.retention.hours=-1", "log.retention.minutes=5"));
        assertNull(judge(topic("t"), "topicdesk.policy.flush.ms.max=5"));

        RequestMetadata unsized = new RequestMetadata("t", -1, null, null, Map.of());
        assertNull(judge(unsized, "topicdesk.policy.partitions.min=3", "num.partitions=3"));
        assertNotNull(judge(unsized, "topicdesk.policy.replication_factor.min=3"));
    }

    @Test
    void aManualAssignmentIsCountedAndEveryBrokenRuleIsNamed() {
        RequestMetadata manual = new RequestMetadata("t", null, null, Map.of(0, List.of(1, 2), 1, List.of(1)), Map.of());
        assertEquals(
                "The broker's policy wants partitions to be at most 1, and it would be 2. "
                        + "The broker's policy wants replication_factor to be from 2 to 3, and it would be 1.",
                judge(
                        manual,
                        "topicdesk.policy.partitions.max=1",
                        "topicdesk.policy.replication_factor.min=2",
                        "topicdesk.policy.replication_factor.max=3"));
    }

    @Test
    void listedValuesAreComparedByType() {
        String cleanup = "topicdesk.policy.cleanup.policy.one_of=delete|compact,delete";
        assertNull(judge(topic("t", "cleanup.policy=delete, compact"), cleanup));
        assertTrue(judge(topic("t", "cleanup.policy=compact"), cleanup).contains("to be delete or compact,delete"));
        assertNull(judge(topic("t", "preallocate=TRUE"), "topicdesk.policy.preallocate.one_of=true"));
        assertNull(judge(topic("t", "min.cleanable.dirty.ratio=0.50"), "topicdesk.policy.min.cleanable.dirty.ratio.one_of=0.5"));
    }

    @Test
    void aWrongSettingStopsTheNodeAndIsNamed() {
        for (String wrong : List.of("name.pattern=(", "partitions.most=3", "partitions=3", "retention.ms.max=7 days")) {
            String setting = "topicdesk.policy." + wrong;
            String message = assertThrows(ConfigException.class, () -> judge(topic("t"), setting)).getMessage();
            assertTrue(message.contains(setting.split("=")[0]), message);
        }
        assertThrows(
                ConfigException.class,
                () -> judge(topic("t"), "topicdesk.policy.partitions.min=3", "topicdesk.policy.partitions.max=2"));
    }
}
