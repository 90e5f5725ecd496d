package dev.keepwarm.worker.simulate;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.internal.Text;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * The reads of a {@code time,key} CSV file.
 *
 * @param reads each key's times, sorted, in milliseconds from the first read of all
 */
public record Trace(Map<String, long[]> reads, long count, long spanMs) {
  private static final int MAX_READS = 20_000_000;
  private static final int MAX_KEYS = 2_000_000;
  private static final int PEEK = 8_192;

  /**
   * Reads a file, or throws an {@link IllegalArgumentException} with the line and the cause.
   *
   * @param unit of numeric times, if the header does not give it
   */
  public static Trace read(Path file, @Nullable String unit) {
    if (unit != null && TraceTime.unitMs(unit) == null) {
      throw new IllegalArgumentException("--time-unit must be s, ms, us or ns");
    }
    try (BufferedReader text = TextFiles.open(file)) {
      char delimiter = delimiter(text);
      CSVParser rows =
          CSVFormat.DEFAULT
              .builder()
              .setDelimiter(delimiter)
              .setIgnoreSurroundingSpaces(delimiter != '\t')
              .setTrim(true)
              .get()
              .parse(text);
      try {
        return of(collect(rows, unit, delimiter == ';'));
      } catch (IllegalArgumentException e) {
        throw TextFiles.badLine(file, rows.getCurrentLineNumber(), e);
      }
    } catch (IOException | UncheckedIOException e) {
      throw TextFiles.unreadable(file, e);
    }
  }

  /** A spreadsheet separates with commas, semicolons or tabs, depending on its language. */
  private static char delimiter(BufferedReader text) throws IOException {
    char[] start = new char[PEEK];
    text.mark(PEEK);
    String head = new String(start, 0, IOUtils.read(text, start));
    text.reset();
    String line =
        head.lines()
            .filter(candidate -> !candidate.isBlank() && !candidate.startsWith("#"))
            .findFirst()
            .orElse("")
            .replaceAll("\"[^\"]*\"", "")
            .replaceFirst("^\\d+,\\d+;", ";");
    Matcher first = Pattern.compile("[,;\t]").matcher(line);
    return first.find() ? first.group().charAt(0) : ',';
  }

  private static Map<String, LongStream.Builder> collect(
      CSVParser rows, @Nullable String unit, boolean decimalComma) {
    Map<String, LongStream.Builder> reads = new LinkedHashMap<>();
    Columns columns = null;
    int count = 0;
    for (CSVRecord row : rows) {
      if (row.stream().allMatch(String::isEmpty)
          || (columns == null && row.get(0).matches("#[^A-Z].*|#|sep="))) {
        continue;
      }
      if (columns == null) {
        boolean header = row.stream().noneMatch(cell -> cell.matches("[-+]?\\d.*"));
        columns =
            header
                ? Columns.named(row.toList(), unit, decimalComma)
                : new Columns(0, 1, 2, new TraceTime(unit, decimalComma));
        if (header) {
          continue;
        }
      }
      reads
          .computeIfAbsent(columns.keyOf(row), key -> LongStream.builder())
          .add(columns.times().parse(row.get(columns.time())));
      if (++count > MAX_READS || reads.size() > MAX_KEYS) {
        throw new IllegalArgumentException(
            "a trace may have "
                + MAX_READS
                + " reads of "
                + MAX_KEYS
                + " keys; sample this one by key");
      }
    }
    if (reads.isEmpty()) {
      throw new IllegalArgumentException("the trace has no reads");
    }
    return reads;
  }

  private record Columns(int time, int key, int width, TraceTime times) {
    static Columns named(List<String> names, @Nullable String unit, boolean decimalComma) {
      int key = find(names, "key", 1);
      int time = find(names, "time.*|offset.*|ts", key == 0 ? 1 : 0);
      int width = (int) names.stream().filter(name -> !name.isEmpty()).count();
      if (width < 2 || time == key || (width > 2 && find(names, "key", -1) < 0)) {
        throw new IllegalArgumentException(
            "expected a time column and a key column, but found "
                + Text.quote(String.join(",", names)));
      }
      return new Columns(
          time,
          key,
          names.size(),
          new TraceTime(requireNonNullElse(unit, names.get(time)), decimalComma));
    }

    private static int find(List<String> names, String pattern, int fallback) {
      return IntStream.range(0, names.size())
          .filter(i -> names.get(i).matches("(?i)" + pattern))
          .findFirst()
          .orElse(fallback);
    }

    String keyOf(CSVRecord row) {
      if (row.size() <= Math.max(time, key) || row.get(key).isEmpty()) {
        throw new IllegalArgumentException(
            row.size() <= Math.max(time, key) ? "expected a time and a key" : "the key is empty");
      }
      if (row.stream().skip(width).anyMatch(cell -> !cell.isEmpty())) {
        throw new IllegalArgumentException(
            "more than " + width + " columns; put a key that holds the separator in quotes");
      }
      return row.get(key);
    }
  }

  private static Trace of(Map<String, LongStream.Builder> collected) {
    Map<String, long[]> reads = new LinkedHashMap<>();
    collected.forEach((key, times) -> reads.put(key, times.build().sorted().toArray()));
    LongSummaryStatistics all =
        reads.values().stream().flatMapToLong(LongStream::of).summaryStatistics();
    reads.values().forEach(times -> Arrays.setAll(times, i -> times[i] - all.getMin()));
    return new Trace(reads, all.getCount(), all.getMax() - all.getMin());
  }
}
