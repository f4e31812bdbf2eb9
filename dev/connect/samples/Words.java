package samples;

import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigDef.Type;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;

/** A source that writes each of some words once, and goes on from its offset after a restart. */
public final class Words extends SourceConnector {
    private Map<String, String> settings;

    @Override public String version() { return "1"; }
    @Override public Class<? extends Task> taskClass() { return Writer.class; }
    @Override public void start(Map<String, String> given) { settings = given; }
    @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }
    @Override public void stop() {}

    @Override public ConfigDef config() {
        return new ConfigDef()
            .define("topic", Type.STRING, Importance.HIGH, "The topic to write to.")
            .define("words", Type.LIST, Importance.HIGH, "The messages, with commas between them.");
    }

    public static final class Writer extends SourceTask {
        private static final Map<String, String> PARTITION = Map.of("list", "words");
        private String topic;
        private String[] words;
        private int written;

        @Override public String version() { return "1"; }
        @Override public void stop() {}

        @Override public void start(Map<String, String> given) {
            topic = given.get("topic");
            words = given.get("words").split(",");
            Map<String, Object> offset = context.offsetStorageReader().offset(PARTITION);
            written = offset == null ? 0 : ((Number) offset.get("written")).intValue();
        }

        @Override public List<SourceRecord> poll() throws InterruptedException {
            if (written >= words.length) {
                Thread.sleep(200);
                return null;
            }
            String word = words[written++];
            return List.of(new SourceRecord(PARTITION, Map.of("written", written), topic, Schema.STRING_SCHEMA, word));
        }
    }
}
