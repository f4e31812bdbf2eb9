import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/**
 * Counts messages by first letter, exactly once, through a repartition topic and a state store.
 * Arguments: PROPERTIES_FILE INPUT OUTPUT.
 */
public final class CountApp {
    public static void main(String[] args) throws Exception {
        Properties settings = Utils.loadProps(args[0]);
        settings.putIfAbsent("processing.guarantee", "exactly_once_v2");
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        settings.put("statestore.cache.max.bytes", 0);
        settings.put("repartition.purge.interval.ms", 100);
        settings.put("producer.transaction.timeout.ms", 60_000);

        StreamsBuilder builder = new StreamsBuilder();
        builder.<String, String>stream(args[1])
                .groupBy((key, word) -> word.substring(0, 1))
                .count(Materialized.as(Stores.inMemoryKeyValueStore("counts")))
                .toStream()
                .mapValues((letter, count) -> letter + "=" + count)
                .to(args[2]);

        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}
