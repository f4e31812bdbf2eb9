package samples;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigDef.Type;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/** A sink that prints each message. `poison` goes to its dead-letter topic, and `crash` fails its task once. */
public final class Log extends SinkConnector {
    private static final Set<String> CRASHED = ConcurrentHashMap.newKeySet();
    private Map<String, String> settings;

    @Override public String version() { return "1"; }
    @Override public Class<? extends Task> taskClass() { return Printer.class; }
    @Override public void start(Map<String, String> given) { settings = given; }
    @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }
    @Override public void stop() {}

    @Override public ConfigDef config() {
        return new ConfigDef().define("pin", Type.PASSWORD, null, Importance.HIGH, "A secret, which a failure gives away.");
    }

    public static final class Printer extends SinkTask {
        private Map<String, String> settings;

        @Override public String version() { return "1"; }
        @Override public void start(Map<String, String> given) { settings = given; }
        @Override public void stop() {}

        @Override public void put(Collection<SinkRecord> records) {
            String name = settings.get("name");
            for (SinkRecord record : records) {
                if ("poison".equals(record.value())) {
                    context.errantRecordReporter().report(record, new IllegalArgumentException("poison"));
                } else if ("crash".equals(record.value()) && CRASHED.add(name)) {
                    throw new ConnectException("The printer has jammed. Its settings are " + settings);
                } else {
                    System.out.printf("%s got %.100s%n", name, record.value());
                }
            }
        }
    }
}
