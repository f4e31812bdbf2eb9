package topicdesk.policy;

import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The values that one setting may have. */
final class Range {
    private static final BigDecimal MINUS_ONE = BigDecimal.valueOf(-1);
    private static final BigDecimal UNLIMITED = BigDecimal.valueOf(Long.MAX_VALUE).add(BigDecimal.ONE);

    private final String key;
    private String min;
    private String max;
    private List<String> oneOf = List.of();

    Range(String key) {
        this.key = key;
    }

    void set(String bound, String value) {
        if (bound.equals("one_of")) {
            oneOf = items(value, "\\|");
            return;
        }
        if (bound.equals("min")) {
            min = value;
        } else if (bound.equals("max")) {
            max = value;
        } else {
            throw new IllegalArgumentException("a range's setting ends in .min, .max or .one_of");
        }
        if (magnitude(value) == null) {
            throw new IllegalArgumentException("give a number, in Kafka's own unit");
        }
        if (min != null && max != null && !ordered(min, max)) {
            throw new IllegalArgumentException("min is above max");
        }
    }

    boolean allows(String value) {
        return (min == null || ordered(min, value))
                && (max == null || ordered(value, max))
                && (oneOf.isEmpty() || oneOf.stream().anyMatch(option -> same(option, value)));
    }

    private boolean ordered(String low, String high) {
        BigDecimal a = magnitude(low);
        BigDecimal b = magnitude(high);
        return a != null && b != null && a.compareTo(b) <= 0;
    }

    private boolean same(String a, String b) {
        if (key.equals("cleanup.policy")) {
            return Set.copyOf(items(a, ",")).equals(Set.copyOf(items(b, ",")));
        }
        return a.equalsIgnoreCase(b) || (ordered(a, b) && ordered(b, a));
    }

    /** Null for text. For a time or a size, -1 means no limit, which is above every number. */
    private BigDecimal magnitude(String value) {
        try {
            BigDecimal number = new BigDecimal(value);
            boolean quantity = key.endsWith(".ms") || key.endsWith(".bytes");
            return quantity && number.compareTo(MINUS_ONE) == 0 ? UNLIMITED : number;
        } catch (NumberFormatException text) {
            return null;
        }
    }

    static List<String> items(String list, String separator) {
        return Arrays.stream(list.split(separator))
                .map(String::trim)
                .filter(item -> !item.isEmpty())
                .collect(Collectors.toList());
    }

    @Override
    public String toString() {
        if (!oneOf.isEmpty()) {
            return String.join(" or ", oneOf);
        }
        if (min == null || max == null) {
            return min == null ? "at most " + max : "at least " + min;
        }
        return min.equals(max) ? min : "from " + min + " to " + max;
    }
}
