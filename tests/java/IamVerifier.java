import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/**
 * Checks a token as MSK does, for one made-up key. A session token starts with the second at which it ends. That
 * second is appended to the file in the property iam.log for each sign-in.
 */
public final class IamVerifier implements AuthenticateCallbackHandler {
    private static final String HOST = "kafka.eu-north-1.amazonaws.com";
    private static final DateTimeFormatter MOMENT = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC);

    private record Token(String value, long lifetimeMs) implements OAuthBearerToken {
        @Override public Set<String> scope() { return Set.of(); }
        @Override public String principalName() { return "topicdesk"; }
        @Override public Long startTimeMs() { return null; }
    }

    @Override public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {}
    @Override public void close() {}

    @Override public void handle(Callback[] callbacks) {
        for (Callback callback : callbacks) {
            if (callback instanceof OAuthBearerValidatorCallback validation) {
                try {
                    validation.token(new Token(validation.tokenValue(), verify(validation.tokenValue()) * 1000));
                } catch (Exception why) {
                    validation.error("invalid_token", null, null);
                }
            }
        }
    }

    private static long verify(String token) throws Exception {
        URI url = new URI(new String(Base64.getUrlDecoder().decode(token), UTF_8));
        Map<String, String> query = new TreeMap<>();
        for (String pair : url.getRawQuery().split("&")) {
            query.put(pair.split("=")[0], URLDecoder.decode(pair.split("=")[1], UTF_8));
        }
        String given = query.remove("X-Amz-Signature"), agent = query.remove("User-Agent"), date = query.get("X-Amz-Date");
        String scope = date.substring(0, 8) + "/eu-north-1/kafka-cluster/aws4_request";
        String canonical = query.entrySet().stream()
            .map(pair -> pair.getKey() + "=" + URLEncoder.encode(pair.getValue(), UTF_8)).collect(Collectors.joining("&"));
        String request = String.join("\n", "GET", "/", canonical, "host:" + HOST, "", "host", sha256(""));
        byte[] key = "AWS4made-up-secret".getBytes(UTF_8);
        for (String part : scope.split("/")) {
            key = hmac(key, part);
        }
        String expected = HexFormat.of().formatHex(hmac(key, String.join("\n", "AWS4-HMAC-SHA256", date, scope, sha256(request))));
        long end = Instant.from(MOMENT.parse(date)).getEpochSecond() + Long.parseLong(query.get("X-Amz-Expires"));
        if (query.containsKey("X-Amz-Security-Token")) {
            end = Math.min(end, Long.parseLong(query.get("X-Amz-Security-Token").split("/")[0]));
        }
        boolean isWellFormed = !token.contains("=") && agent != null && HOST.equals(url.getHost())
            && query.get("Action").equals("kafka-cluster:Connect") && query.get("X-Amz-Credential").equals("MADEUPKEY/" + scope);
        if (!isWellFormed || !expected.equals(given) || end <= Instant.now().getEpochSecond()) {
            throw new SecurityException();
        }
        Files.writeString(Path.of(System.getProperty("iam.log")), end + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        return end;
    }

    private static String sha256(String text) throws Exception {
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
    }

    private static byte[] hmac(byte[] key, String text) throws Exception {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return mac.doFinal(text.getBytes(UTF_8));
    }
}
