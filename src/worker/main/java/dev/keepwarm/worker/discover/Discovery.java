package dev.keepwarm.worker.discover;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.core.store.ServerInfo;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;

/** One look at a Redis: its families of keys, and what else a newcomer should know of it. */
public final class Discovery {
  /** Stands for a name that is not text, or is too long to be a cache's key. */
  static final String UNREADABLE = "(not text):";

  private static final int MAX_NAMES = 150_000;
  private static final int MAX_FAMILIES = 200;
  private static final int MAX_LOOKS = 10_000;
  private static final int VALUES_PER_FAMILY = 5;

  final List<Evidence> evidence;
  final long mostOnAMaster;
  final boolean isCluster;
  final Duration watched;

  /** How many keys each database has, by its number. */
  final Map<Integer, Long> databases = new TreeMap<>();

  /** Blocks for at least the time that it watches. Throws a {@code RedisException}. */
  public Discovery(RedisLink link, Clock clock, Duration watched) {
    this.watched = watched;
    isCluster = link.cluster();
    Sampler sampler = new Sampler(link, clock);
    ServerInfo keyspace = sampler.info("keyspace");
    IntStream.range(0, 256)
        .forEach(
            number ->
                keyspace
                    .text("db" + number)
                    .ifPresent(
                        line ->
                            databases.put(
                                number,
                                Long.parseLong(StringUtils.substringBetween(line, "keys=", ",")))));
    Sampler.Names names = sampler.names(MAX_NAMES);
    mostOnAMaster = names.mostOnAMaster();
    List<Family> families =
        Families.of(
            names.keys().stream()
                .filter(key -> !key.startsWith(Namespace.DEFAULT.name() + ":"))
                .toList(),
            MAX_FAMILIES);
    int each = Math.min(2_000, MAX_LOOKS / Math.max(1, families.size()));
    List<String> chosen =
        families.stream().flatMap(family -> family.keys().stream().limit(each)).toList();
    Map<String, Sampler.Look> before = sampler.look(chosen);
    long watchedFrom = clock.nanos();
    Map<String, String> types = sampler.types(chosen);
    while (!chosen.isEmpty() && clock.millisSince(watchedFrom) < watched.toMillis()) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(100));
    }
    Map<String, Sampler.Look> after = sampler.look(chosen);
    // Reading a value is a use, so it comes last.
    evidence =
        families.stream()
            .map(
                family -> {
                  List<String> own = family.keys().stream().limit(each).toList();
                  return new Evidence(
                      family,
                      Math.round(family.keys().size() * names.weight()),
                      own.stream().collect(toMap(key -> key, types::get)),
                      before,
                      after,
                      own.stream()
                          .filter(
                              key ->
                                  "string".equals(types.get(key))
                                      && requireNonNull(after.get(key)).ttlMs() != -2)
                          .limit(VALUES_PER_FAMILY)
                          .flatMap(key -> sampler.value(key).stream())
                          .toList());
                })
            .toList();
  }

  public List<Finding> findings() {
    return evidence.stream().map(Evidence::finding).toList();
  }
}
