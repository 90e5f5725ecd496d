package dev.keepwarm.worker.config;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.KeyTemplate;
import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.Limits;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.Invalidator;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads one entry of {@code caches}. */
final class CacheReader {
  private CacheReader() {}

  static CacheConfig read(String name, Setting cache, Map<String, OriginConfig> origins) {
    cache.allow(
        "origin",
        "mode",
        "ttl",
        "jitter",
        "staleWhileRevalidate",
        "staleIfError",
        "absentTtl",
        "keyPrefix",
        "keyPattern",
        "key",
        "query",
        "batchQuery",
        "result",
        "path",
        "loader",
        "batchSize",
        "batchWait",
        "minReadsPerTtl",
        "maxValueSize",
        "lockLease",
        "secondInvalidation",
        "waitForReplicas",
        "follow");
    String originName = cache.get("origin").text();
    OriginConfig origin = origins.get(originName);
    if (origin == null) {
      throw cache
          .get("origin")
          .mistake(
              "no origin is named "
                  + Text.quote(originName)
                  + "; "
                  + Setting.suggest(originName, origins.keySet()));
    }
    CacheConfig.Keys keys = keys(name, cache);
    Lifetime lifetime = lifetime(cache);
    return new CacheConfig(
        name,
        cache.place(),
        origin,
        cache.get("mode").choice(CacheConfig.Mode.WARM),
        keys,
        lifetime,
        cache.get("minReadsPerTtl").number(1, 0.01, 1_000_000),
        cache.get("maxValueSize").size(Limits.DEFAULT_VALUE_BYTES, Limits.MAX_VALUE_BYTES),
        cache
            .get("lockLease")
            .duration(CacheStore.Settings.DEFAULT_LEASE, ofMillis(100), ofMinutes(1)),
        fetch(cache, origin, keys),
        new CacheConfig.Batch(
            cache.get("batchSize").integer(100, 1, 1_000),
            cache
                .get("batchWait")
                .duration(
                    ofMillis(Math.min(lifetime.ttl() / 50, 5_000)),
                    Duration.ZERO,
                    ofMillis(lifetime.ttl() / 4))
                .toMillis()),
        new CacheConfig.Invalidation(
            cache.get("secondInvalidation").duration(Duration.ZERO, Duration.ZERO, ofMinutes(10)),
            new Invalidator.Replicas(cache.get("waitForReplicas").integer(0, 0, 16), ofSeconds(1)),
            cache.get("follow").items().stream().map(follow -> follow(follow, keys)).toList()));
  }

  private static CacheConfig.Keys keys(String name, Setting cache) {
    String prefix = requireNonNullElse(cache.get("keyPrefix").textOrNull(), name + ":");
    Pattern pattern = cache.get("keyPattern").asOrNull(Pattern::compile);
    if (prefix.isEmpty() && pattern == null) {
      throw cache
          .get("keyPrefix")
          .mistake(
              "an empty prefix needs a keyPattern, or any event could overwrite any Redis key");
    }
    if (prefix.startsWith("lock:")) {
      throw cache.get("keyPrefix").mistake("must not start with lock:, which names the locks");
    }
    return new CacheConfig.Keys(prefix, pattern, cache.get("key").asOrNull(KeyTemplate::of));
  }

  private static Lifetime lifetime(Setting cache) {
    Duration ttl = cache.get("ttl").duration(Limits.MIN_TTL, Limits.MAX_TTL);
    Setting jitter = cache.get("jitter");
    Setting absentTtl = cache.get("absentTtl");
    return Lifetime.of(
        ttl,
        jitter.isSet() ? jitter.duration(Duration.ZERO, Limits.MAX_TTL) : null,
        cache.get("staleWhileRevalidate").duration(Duration.ZERO, Duration.ZERO, Limits.MAX_TTL),
        cache.get("staleIfError").duration(Duration.ZERO, Duration.ZERO, Limits.MAX_TTL),
        absentTtl.isSet() ? absentTtl.duration(Limits.MIN_TTL, Limits.MAX_TTL) : null);
  }

  private static CacheConfig.Fetch fetch(
      Setting cache, OriginConfig origin, CacheConfig.Keys keys) {
    Set<String> parameters = new LinkedHashSet<>(keys.partNames());
    parameters.add("key");
    if (origin.kind() instanceof OriginConfig.Http) {
      refuse(cache, origin, "query", "batchQuery", "result", "loader", "batchSize", "batchWait");
      return new CacheConfig.Get(
          cache.get("path").as(path -> new PathTemplate(path.strip(), parameters)));
    }
    if (origin.kind() instanceof OriginConfig.Java) {
      refuse(cache, origin, "query", "batchQuery", "result", "path");
      return new CacheConfig.Code(cache.get("loader").asOrNull(String::strip));
    }
    refuse(cache, origin, "path", "loader");
    NamedSql query = cache.get("query").asOrNull(sql -> new NamedSql(sql, parameters));
    NamedSql batchQuery = cache.get("batchQuery").asOrNull(sql -> batchQuery(sql, keys));
    if (query == null && batchQuery == null) {
      throw cache.get("query").mistake("is required with a jdbc origin");
    }
    return new CacheConfig.Sql(
        query, batchQuery, cache.get("result").choice(CacheConfig.Shape.ROW));
  }

  private static NamedSql batchQuery(String sql, CacheConfig.Keys keys) {
    NamedSql query = new NamedSql(sql, List.of(NamedSql.KEYS));
    if (query.names().isEmpty()) {
      throw new IllegalArgumentException(
          "expected the batch's keys in it, as in: where id in (:keys)");
    }
    String columns = keys.partNames().stream().map(part -> "_" + part).collect(joining(", "));
    if (!keys.partNames().stream()
        .allMatch(
            part -> sql.toLowerCase(Locale.ROOT).contains("_" + part.toLowerCase(Locale.ROOT)))) {
      throw new IllegalArgumentException(
          "must say which key each row is for, by also selecting "
              + columns
              + ", as in: select id as _"
              + keys.partNames().get(0)
              + ", ...");
    }
    return query;
  }

  private static void refuse(Setting cache, OriginConfig origin, String... names) {
    for (String name : names) {
      if (cache.get(name).isSet()) {
        throw cache
            .get(name)
            .mistake(
                "does not apply, because " + origin.name() + " is a " + origin.kind() + " origin");
      }
    }
  }

  private static CacheConfig.Follow follow(Setting follow, CacheConfig.Keys keys) {
    follow.allow("topic", "columns");
    String topic = follow.get("topic").text().strip();
    if (!topic.matches("[A-Za-z0-9._-]{1,249}")) {
      throw follow.get("topic").mistake("expected a topic's name, but found " + Text.quote(topic));
    }
    Map<String, String> columns =
        follow.get("columns").allow(keys.partNames().toArray(String[]::new)).texts();
    return new CacheConfig.Follow(
        topic,
        columns.isEmpty() && keys.template() == null
            ? List.of()
            : keys.partNames().stream().map(part -> columns.getOrDefault(part, part)).toList());
  }
}
