package dev.keepwarm.worker.discover;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.keepwarm.core.model.Limits;
import dev.keepwarm.worker.guard.Form;
import dev.keepwarm.worker.guard.Format;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What was seen of some of a family's keys, and what that says. */
record Evidence(
    Family family,
    long keys,
    Map<String, String> types,
    Map<String, Sampler.Look> before,
    Map<String, Sampler.Look> after,
    List<Sampler.Value> values) {
  /** A service keeps these nowhere else, so they cannot be rebuilt. */
  private static final Pattern STATE =
      Pattern.compile(
          "sess(ions?)?|locks?|mutex|throttle|ratelimit(er)?|limiter|queues?|csrf|nonce|otp|captcha|idempotency");

  private static final long MIN_TTL_MS = 2_000;
  private static final long[] ROUND_SECONDS = {
    5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300, 600, 900, 1_200, 1_800, 2_700, 3_600, 7_200,
    10_800, 14_400, 21_600, 28_800, 43_200, 86_400, 172_800, 604_800, 1_209_600, 2_592_000
  };

  /** Keys that have gone since the scan had a TTL, or were deleted, and say nothing. */
  private Stream<String> seen() {
    return types.keySet().stream()
        .filter(
            key -> !"none".equals(types.get(key)) && requireNonNull(before.get(key)).ttlMs() != -2);
  }

  private Stream<String> cached() {
    return seen()
        .filter(
            key -> "string".equals(types.get(key)) && requireNonNull(before.get(key)).ttlMs() > 0);
  }

  Optional<Form> form() {
    return commonest(values.stream().map(value -> value.form().describe()))
        .flatMap(
            most ->
                values.stream()
                    .map(Sampler.Value::form)
                    .filter(form -> form.describe().equals(most))
                    .findFirst());
  }

  Finding finding() {
    String type = commonest(seen().map(types::get)).orElse("unknown");
    boolean cacheable = 2 * cached().count() > seen().count();
    Long ttlMs = cacheable ? Long.valueOf(ttlMs()) : null;
    Double readShare = readShare();
    boolean bySql =
        form()
            .filter(form -> form.format() == Format.JSON || form.format() == Format.TEXT)
            .isPresent();
    String obstacle =
        ttlMs == null
            ? (type.equals("unknown")
                ? "its keys had gone before they were looked at"
                : type.equals("string") ? "its keys have no TTL" : "its keys are not strings")
            : obstacle(ttlMs);
    boolean hashed =
        family.parts().stream()
                .filter(Family.Part::isId)
                .allMatch(part -> part.text().equals("hash"))
            && family.hasId()
            && family.keys().get(0).length() - family.prefix().length() >= 32;
    boolean worth = obstacle == null && !hashed && readShare != null && readShare > 0;
    return new Finding(
        family.prefix(),
        family.parts().isEmpty() ? ".*" : family.pattern(),
        family.parts().isEmpty() ? "(others)" : family.label(),
        keys,
        cacheable,
        type,
        ttlMs,
        values.stream()
            .map(Sampler.Value::bytes)
            .sorted()
            .skip(values.size() / 2)
            .findFirst()
            .orElse(null),
        form().map(Form::describe).orElse(null),
        readShare,
        worth,
        obstacle != null || form().isEmpty() ? null : bySql ? "sql" : "endpoint",
        obstacle == null,
        obstacle != null
            ? "no: " + obstacle
            : hashed
                ? "only if your origin can find a row by this hash; see docs/recipes.md#hashed-keys"
                : (worth
                        ? "yes"
                        : readShare == null
                            ? "unknown, as Redis does not say what is read"
                            : "perhaps: no read was seen")
                    + (form().isEmpty()
                        ? ""
                        : bySql
                            ? "; a query can give its format"
                            : "; it needs an endpoint, as SQL cannot give its format"));
  }

  private @Nullable String obstacle(long ttlMs) {
    if (family.parts().isEmpty()
        || family.prefix().startsWith("lock:")
        || family.pattern().isEmpty()) {
      return family.prefix().startsWith("lock:") ? "these are locks" : "they fit no one pattern";
    }
    Optional<String> state = family.words().stream().filter(STATE.asMatchPredicate()).findFirst();
    if (state.isPresent()) {
      return "\"" + state.get() + "\" suggests state that no origin can give back";
    }
    if (!values.isEmpty()
        && values.stream().allMatch(Sampler.Value::isWholeNumber)
        && family.words().stream()
            .anyMatch(word -> word.matches("rate|limits?|attempts|timer|hits"))) {
      return "these look like counters";
    }
    return ttlMs < MIN_TTL_MS ? "its TTL is too short to watch" : null;
  }

  /**
   * A key has at least its TTL left plus its idle time. The few longest are left out, and a round
   * figure that is near is taken.
   */
  private long ttlMs() {
    long[] lives =
        cached()
            .mapToLong(
                key ->
                    Stream.of(before, after)
                        .map(looks -> requireNonNull(looks.get(key)))
                        .filter(look -> look.ttlMs() > 0)
                        .mapToLong(
                            look ->
                                look.ttlMs()
                                    + (look.lfu()
                                        ? 0
                                        : 1_000 * requireNonNullElse(look.usage(), 0L)))
                        .max()
                        .orElseThrow())
            .sorted()
            .toArray();
    long life = lives[lives.length - 1 - lives.length / 50];
    long seconds =
        LongStream.of(ROUND_SECONDS)
            .filter(round -> Math.abs(1_000 * round - life) <= Math.max(1_000, 80 * round))
            .findFirst()
            .orElse((life + 500) / 1_000);
    return Math.min(Limits.MAX_TTL.toMillis(), 1_000 * seconds);
  }

  private @Nullable Double readShare() {
    List<String> known =
        cached().filter(key -> requireNonNull(before.get(key)).usage() != null).toList();
    return known.isEmpty()
        ? null
        : Double.valueOf(
            Math.round(
                    1e4
                        * (double)
                            known.stream()
                                .filter(
                                    key ->
                                        wasRead(
                                            requireNonNull(before.get(key)),
                                            requireNonNull(after.get(key))))
                                .count()
                        / known.size())
                / 1e4);
  }

  /**
   * A write counts as a use too. So a read is a use of the same value, or a new value after the old
   * one's end.
   */
  private static boolean wasRead(Sampler.Look first, Sampler.Look second) {
    long passedMs = second.at() - first.at();
    if (second.ttlMs() <= 0 || second.usage() == null) {
      return false;
    }
    if (Math.abs(first.ttlMs() - passedMs - second.ttlMs()) > 500) {
      return first.ttlMs() < passedMs;
    }
    return first.lfu()
        ? second.usage() > requireNonNull(first.usage())
        : 1_000 * second.usage() + 1_500 < passedMs;
  }

  private static Optional<String> commonest(Stream<String> words) {
    return words.collect(groupingBy(word -> word, Collectors.counting())).entrySet().stream()
        .max(Map.Entry.comparingByValue())
        .map(Map.Entry::getKey);
  }
}
