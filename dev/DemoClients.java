import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * The demo's applications on one cluster: traffic, a consumer that keeps up, and one that sticks on a bad refund.
 *
 * <p>Usage: {@code java DemoClients.java REGISTRY_URL (CLIENT_PROPERTIES ENVIRONMENT)...}, with Kafka's jars on CLASSPATH.
 */
public class DemoClients {
    private static final int BAD_REFUND = 5;
    private static final Duration RETRYING = Duration.ofSeconds(25);
    private static final Duration RESTARTING = Duration.ofSeconds(6);

    private final Properties settings = new Properties();
    private final Random dice = new Random();
    private final String registry;
    private final String environment;
    private final String payments;
    private final String refunds;
    private final String shipments;

    private interface Work {
        void run() throws Exception;
    }

    private DemoClients(String registry, Path properties, String environment) throws IOException {
        try (InputStream file = Files.newInputStream(properties)) {
            settings.load(file);
        }
        this.registry = registry;
        this.environment = environment;
        payments = "payments-authorised-" + environment;
        refunds = "payments-refunds-" + environment;
        shipments = "logistics-shipment-events-" + environment;
    }

    public static void main(String[] arguments) throws IOException {
        for (int at = 1; at < arguments.length; at += 2) {
            start(new DemoClients(arguments[0], Path.of(arguments[at]), arguments[at + 1])::run);
        }
    }

    private static void start(Work work) {
        new Thread(() -> {
            try {
                work.run();
            } catch (Exception failure) {
                failure.printStackTrace();
            }
        }).start();
    }

    private void run() throws Exception {
        startAfresh("warehouse-service-" + environment, payments);
        startAfresh("ledger-service-" + environment, refunds);
        start(() -> consume("warehouse-service-" + environment, payments, message -> true));
        // A replayed copy stands for a message that a mended consumer can handle.
        start(() -> consume("ledger-service-" + environment, refunds, message -> message.value() == null
                || message.value().length > 0 && message.value()[0] == 0
                || message.headers().lastHeader("topicdesk-copy") != null));
        produce();
    }

    /** The registry forgets its ids when it stops, so an earlier demo's messages have to go. */
    private void startAfresh(String group, String topic) throws Exception {
        try (Admin admin = Admin.create(settings)) {
            var ends = new HashMap<TopicPartition, OffsetSpec>();
            for (var partition : admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions()) {
                ends.put(new TopicPartition(topic, partition.partition()), OffsetSpec.latest());
            }
            var commits = new HashMap<TopicPartition, OffsetAndMetadata>();
            var old = new HashMap<TopicPartition, RecordsToDelete>();
            admin.listOffsets(ends).all().get().forEach((partition, end) -> {
                commits.put(partition, new OffsetAndMetadata(end.offset()));
                old.put(partition, RecordsToDelete.beforeOffset(end.offset()));
            });
            while (true) {
                try {
                    admin.alterConsumerGroupOffsets(group, commits).all().get();
                    break;
                } catch (ExecutionException failure) {
                    // The last demo's consumer has yet to time out.
                    if (!(failure.getCause() instanceof UnknownMemberIdException)) {
                        throw failure;
                    }
                    Thread.sleep(1000);
                }
            }
            admin.deleteRecords(old).all().get();
        }
    }

    private void produce() throws Exception {
        byte[] avro = prefix(payments);
        byte[] json = prefix(refunds);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer())) {
            for (int n = 0; ; n++) {
                String order = "order-" + (100_000 + dice.nextInt(900_000));
                int cents = 199 + dice.nextInt(20_000);
                var payment = new ByteArrayOutputStream();
                payment.write(avro);
                for (Object field : List.of(order, cents, "EUR", "customer-" + dice.nextInt(500) + "@example.com",
                        System.currentTimeMillis())) {
                    writeAvro(payment, field);
                }
                var record = new ProducerRecord<>(payments, order, payment.toByteArray());
                record.headers().add("trace-id", bytes(Long.toHexString(dice.nextLong())));
                producer.send(record);
                producer.send(new ProducerRecord<>(shipments, order, bytes("""
                        {"order":"%s","step":"packed","depot":%d}""".formatted(order, 1 + dice.nextInt(9)))));

                var refund = new ByteArrayOutputStream();
                refund.write(n == BAD_REFUND ? new byte[0] : json);
                String form = n == BAD_REFUND ? "%s;%d;requested" : """
                        {"order":"%s","cents":%d,"state":"requested"}""";
                refund.write(bytes(form.formatted(order, cents)));
                producer.send(new ProducerRecord<>(refunds, order, refund.toByteArray()));
                Thread.sleep(n < 50 ? 0 : 1000);
            }
        }
    }

    /** It tries a bad message for a while, crashes and is restarted, as under an orchestrator. */
    private void consume(String group, String topic, Predicate<ConsumerRecord<byte[], byte[]>> handles)
            throws InterruptedException {
        var own = new Properties();
        own.putAll(settings);
        own.putAll(Map.of("group.id", group, "client.id", group, "enable.auto.commit", "false",
                "auto.offset.reset", "earliest", "session.timeout.ms", "10000"));
        while (true) {
            try (var consumer = new KafkaConsumer<>(own, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
                consumer.subscribe(List.of(topic));
                long crashAt = Long.MAX_VALUE;
                while (System.currentTimeMillis() < crashAt) {
                    var commits = new HashMap<TopicPartition, OffsetAndMetadata>();
                    for (var message : consumer.poll(Duration.ofSeconds(1))) {
                        var partition = new TopicPartition(topic, message.partition());
                        if (!handles.test(message)) {
                            consumer.pause(List.of(partition));
                            crashAt = Math.min(crashAt, System.currentTimeMillis() + RETRYING.toMillis());
                        } else if (!consumer.paused().contains(partition)) {
                            commits.put(partition, new OffsetAndMetadata(message.offset() + 1));
                        }
                    }
                    consumer.commitSync(commits);
                }
            } catch (KafkaException failure) {
                System.err.println(group + ": " + failure);
            }
            Thread.sleep(RESTARTING.toMillis());
        }
    }

    /** What names the topic's latest schema in a message. */
    private byte[] prefix(String topic) throws IOException {
        URI latest = URI.create(registry + "/subjects/" + topic + "-value/versions/latest");
        try (InputStream answer = latest.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            var id = Pattern.compile("\"id\":(\\d+)").matcher(new String(answer.readAllBytes(), StandardCharsets.UTF_8));
            var prefix = new ByteArrayOutputStream();
            prefix.write(0);
            new DataOutputStream(prefix).writeInt(Integer.parseInt(id.results().findFirst().orElseThrow().group(1)));
            return prefix.toByteArray();
        }
    }

    /** A string, or a number that isn't negative. */
    private static void writeAvro(ByteArrayOutputStream out, Object field) {
        byte[] text = field instanceof String string ? bytes(string) : new byte[0];
        long rest = 2 * (field instanceof Number number ? number.longValue() : text.length);
        for (; rest > 0x7f; rest >>= 7) {
            out.write((int) (rest & 0x7f | 0x80));
        }
        out.write((int) rest);
        out.writeBytes(text);
    }

    private static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
