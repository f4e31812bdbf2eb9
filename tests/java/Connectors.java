import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;

/** The least source and sink that Kafka Connect runs. */
public final class Connectors {
    /** Writes its comma-separated `words` to `topic`, once. */
    public static final class Source extends SourceConnector {
        private Map<String, String> settings;

        @Override public String version() { return "1"; }
        @Override public ConfigDef config() { return new ConfigDef(); }
        @Override public Class<? extends Task> taskClass() { return Writer.class; }
        @Override public void start(Map<String, String> given) { settings = given; }
        @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }
        @Override public void stop() {}
    }

    public static final class Writer extends SourceTask {
        private Map<String, String> settings;
        private boolean written;

        @Override public String version() { return "1"; }
        @Override public void start(Map<String, String> given) { settings = given; }
        @Override public void stop() {}

        @Override
        public List<SourceRecord> poll() throws InterruptedException {
            if (written) {
                Thread.sleep(200);
                return null;
            }
            written = true;
            return List.of(settings.get("words").split(",")).stream().map(this::message).toList();
        }

        private SourceRecord message(String word) {
            return new SourceRecord(Map.of("word", word), Map.of("done", true), settings.get("topic"), Schema.STRING_SCHEMA, word);
        }
    }

    /** Prints each message, and sends those that say `poison` to the dead-letter topic. */
    public static final class Sink extends SinkConnector {
        private Map<String, String> settings;

        @Override public String version() { return "1"; }
        @Override public ConfigDef config() { return new ConfigDef(); }
        @Override public Class<? extends Task> taskClass() { return Printer.class; }
        @Override public void start(Map<String, String> given) { settings = given; }
        @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }
        @Override public void stop() {}
    }

    public static final class Printer extends SinkTask {
        @Override public String version() { return "1"; }
        @Override public void start(Map<String, String> given) {}
        @Override public void stop() {}

        @Override
        public void put(Collection<SinkRecord> records) {
            for (SinkRecord record : records) {
                if ("poison".equals(record.value())) {
                    context.errantRecordReporter().report(record, new IllegalArgumentException("poison"));
                } else {
                    System.out.println("the sink got " + record.value());
                }
            }
        }
    }
}
