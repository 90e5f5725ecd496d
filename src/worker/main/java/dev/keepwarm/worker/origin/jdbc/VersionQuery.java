package dev.keepwarm.worker.origin.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.Origin;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Asks a cache's {@code versionQuery}. A version that holds a time proves nothing until no write
 * could still be given that time or an earlier one.
 */
final class VersionQuery implements Origin.Versions {
  /** No row, or one with nothing but its key and nulls. */
  private static final Pattern NO_VERSION = Pattern.compile("\\[(\\{(\"[^\"]*+\":null,?)*+})?]");

  private static final Pattern TIME =
      Pattern.compile(
          "(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d:\\d\\d)[.\\d]*+(Z|[+-]\\d\\d(?::\\d\\d)?)?)?");

  /** A whole second, which may have been rounded. */
  private static final Duration PRECISION = ofSeconds(2);

  private final Origin.BoundedSource versions;
  private final Origin.BoundedSource values;
  private final OpenTransactions transactions;
  private volatile boolean hasTimes = true;

  /** A source that is a query gives its server as a value's basis. */
  VersionQuery(
      Origin.BoundedSource versions, Origin.BoundedSource values, OpenTransactions transactions) {
    this.versions = versions;
    this.values = values;
    this.transactions = transactions;
  }

  /** It is read before the load, so that no value is older than its version. */
  @Override
  public Origin.Changes since(
      List<String> keys, Map<String, String> bases, LoadMemory.Reservation room) throws Exception {
    OpenTransactions.Horizon horizon = hasTimes ? transactions.horizon() : null;
    Map<String, LoadedValue> rows = versions.load(keys, room);
    Map<String, String> stamps = new HashMap<>();
    rows.forEach(
        (key, row) -> {
          String text = new String(row.bytes(), UTF_8);
          if (!NO_VERSION.matcher(text).matches() && isSettled(text, horizon)) {
            stamps.put(key, Text.stamp(text) + Text.stamp(text, key));
          }
        });
    hasTimes =
        rows.values().stream()
            .map(row -> new String(row.bytes(), UTF_8))
            .anyMatch(text -> TIME.matcher(text).find() || NO_VERSION.matcher(text).matches());
    return new Origin.Changes(
        bases.keySet().stream()
            .filter(key -> Objects.equals(bases.get(key), stamps.get(key)))
            .collect(toSet()),
        values.basedOn(
            (key, value) ->
                rows.containsKey(key)
                        && (value.basis() == null || value.basis().equals(rows.get(key).basis()))
                    ? stamps.getOrDefault(key, "")
                    : ""));
  }

  static boolean isSettled(String version, OpenTransactions.@Nullable Horizon horizon) {
    return TIME.matcher(version)
        .results()
        .allMatch(time -> horizon != null && isPast(time, horizon));
  }

  private static boolean isPast(MatchResult time, OpenTransactions.Horizon horizon) {
    Instant end;
    try {
      LocalDate day = LocalDate.parse(time.group(1));
      end =
          (time.group(2) == null
                  ? day.plusDays(1).atStartOfDay()
                  : day.atTime(LocalTime.parse(time.group(2))))
              .toInstant(time.group(3) == null ? horizon.zone() : ZoneOffset.of(time.group(3)))
              .plus(PRECISION);
    } catch (DateTimeException noTime) {
      return true;
    }
    // One that no zone could put in the present is a deadline or the like.
    return end.isBefore(horizon.earliest()) || end.isAfter(horizon.now().plus(ofDays(2)));
  }
}
