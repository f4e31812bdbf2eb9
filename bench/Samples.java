// Measurements of one thing, and their median and percentiles.

import java.util.Arrays;

final class Samples {
    private double[] values = new double[1024];
    private int count;

    void add(double value) {
        if (count == values.length) {
            values = Arrays.copyOf(values, 2 * count);
        }
        values[count++] = value;
    }

    int count() {
        return count;
    }

    double median() {
        double[] sorted = sorted();
        return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    }

    /** By nearest rank, so 0 is the least and 100 the greatest. */
    double percentile(double percent) {
        return sorted()[Math.max(0, (int) Math.ceil(percent * count / 100) - 1)];
    }

    /** Those from one fraction of the way through to another, in the order in which they were taken. */
    Samples part(double from, double to) {
        var part = new Samples();
        Arrays.stream(values, (int) (from * count), (int) Math.ceil(to * count)).forEach(part::add);
        return part;
    }

    private double[] sorted() {
        Host.require(count > 0, "nothing was measured");
        return Arrays.stream(values, 0, count).sorted().toArray();
    }
}
