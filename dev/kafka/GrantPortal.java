import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/**
 * Waits for every cluster of clusters.txt and gives it the ACLs of portal-acls.txt. Kafka's own
 * tool would take a JVM for each line of each cluster.
 *
 * <p>Usage: {@code java GrantPortal.java FOLDER_OF_THOSE_FILES}, with Kafka's jars on CLASSPATH.
 */
public class GrantPortal {
    private static final Duration PATIENCE = Duration.ofMinutes(5);

    public static void main(String[] args) throws Exception {
        Path folder = Path.of(args[0]);
        List<AclBinding> acls = readAcls(folder.resolve("portal-acls.txt"));
        Properties settings = new Properties();
        try (Reader reader = Files.newBufferedReader(folder.resolve("admin.properties"))) {
            settings.load(reader);
        }

        for (List<String> row : readTable(folder.resolve("clusters.txt"))) {
            String cluster = row.get(0);
            List<String> ports = row.subList(2, row.size());
            settings.put("bootstrap.servers", "127.0.0.1:" + ports.get(0));
            try (Admin admin = Admin.create(settings)) {
                await("the brokers of " + cluster,
                        () -> admin.describeCluster().nodes().get().size() == ports.size());
                await("the ACLs of " + cluster, () -> {
                    admin.createAcls(acls).all().get();
                    return admin.describeAcls(AclBindingFilter.ANY).values().get().containsAll(acls);
                });
            }
            System.out.println(cluster + " has the portal's ACLs");
        }
    }

    private static void await(String what, Callable<Boolean> condition) throws Exception {
        Instant deadline = Instant.now().plus(PATIENCE);
        Throwable lastFailure = null;
        while (Instant.now().isBefore(deadline)) {
            try {
                if (condition.call()) {
                    return;
                }
            } catch (ExecutionException failure) {
                // A broker that is still starting even refuses the right password.
                lastFailure = failure.getCause();
            }
            Thread.sleep(250);
        }
        throw new IllegalStateException("gave up waiting for " + what, lastFailure);
    }

    private static List<AclBinding> readAcls(Path file) throws IOException {
        List<AclBinding> acls = new ArrayList<>();
        for (List<String> row : readTable(file)) {
            var resource = new ResourcePattern(
                    ResourceType.valueOf(row.get(1)), row.get(2), PatternType.LITERAL);
            for (String operation : row.subList(3, row.size())) {
                acls.add(new AclBinding(resource, new AccessControlEntry(
                        row.get(0), "*", AclOperation.valueOf(operation), AclPermissionType.ALLOW)));
            }
        }
        return acls;
    }

    private static List<List<String>> readTable(Path file) throws IOException {
        return Files.readAllLines(file).stream()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .map(line -> List.of(line.trim().split("\\s+")))
                .toList();
    }
}
