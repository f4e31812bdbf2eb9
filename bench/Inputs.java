// Writes the files that the measured programs read.

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

final class Inputs {
    private static final String HEAD = "source: bench\nteam: " + Portal.TEAM + "\n";
    private static final String TOPIC = """
              %s:
                partitions: 1
                %s: 1
                configs:
                  %s: %s
            """;
    static final int GRANTS_PER_USER = 20;

    private Inputs() {}

    /** For the baseline. */
    static Path names(int topics) throws IOException {
        return Files.write(Host.file("files/names-" + topics + ".txt"), Clusters.topics(topics));
    }

    static Path nativeFile(int topics) throws IOException {
        return write("native-" + topics, HEAD + topics(topics, "replication_factor"));
    }

    static Path gitopsFile(int topics) throws IOException {
        return write("gitops-" + topics, topics(topics, "replication"));
    }

    /** The same topics, in a file that notes bring up to the given size. */
    static Path padded(int topics, int bytes) throws IOException {
        var text = new StringBuilder(HEAD + topics(topics, "replication_factor") + "x-notes:\n");
        for (int i = 0; text.length() < bytes; i++) {
            text.append("  note-").append(i).append(": Orders as the shop took them, before any check of stock.\n");
        }
        return write("padded-" + topics + "-" + bytes, text.toString());
    }

    /** Users that each produce to ten of the topics and consume ten. */
    static Path grants(int topics, int users) throws IOException {
        var text = new StringBuilder(HEAD + topics(topics, "replication_factor") + "users:\n");
        for (int user = 0; user < users; user++) {
            text.append("  application-").append(user).append(":\n    grants:\n");
            for (int grant = 0; grant < GRANTS_PER_USER; grant++) {
                text.append(grant % 2 == 0 ? "      - produce: " : "      - consume: ");
                text.append(Clusters.topic((user * GRANTS_PER_USER + grant) % topics)).append('\n');
            }
        }
        return write("grants-" + users * GRANTS_PER_USER, text.toString());
    }

    private static String topics(int count, String replicationKey) {
        var text = new StringBuilder("topics:\n");
        for (String name : Clusters.topics(count)) {
            text.append(TOPIC.formatted(name, replicationKey, Baseline.KEY, Baseline.VALUE));
        }
        return text.toString();
    }

    private static Path write(String name, String text) throws IOException {
        return Files.writeString(Host.file("files/" + name + ".yaml"), text);
    }
}
