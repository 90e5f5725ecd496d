package dev.keepwarm.worker.invalidation;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.Spelling;
import dev.keepwarm.core.model.TagTemplate;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.EventParser;
import dev.keepwarm.worker.records.KeyId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Finds what a record of the invalidations topic, or of a followed topic, invalidates. */
public final class Targets {
  /** Something to invalidate. */
  public sealed interface Target {}

  /** A key, or with null the whole cache. */
  public record InCache(String cache, @Nullable String key) implements Target {}

  /** A tag on one server, in some caches or with null in all. */
  public record Tag(String tag, String server, @Nullable Set<String> caches) implements Target {}

  /** Passes on the parts of each key that a change touches. */
  interface KeyFinder {
    void find(Consumer<List<String>> found);
  }

  /** Nothing loaded before a change can outlive it by more than its lifetime and this. */
  private static final long CLOCK_SLACK_MS = 3_600_000;

  private final WorkerConfig config;

  /** The only caches on whose behalf it reads; null for all. */
  private final @Nullable Set<String> part;

  private final Map<String, List<CacheConfig>> followers = new HashMap<>();
  private final Set<String> taggedServers;
  private final long delayMs;
  private final TableShapes tables;

  /** The key of each partition's last record, if that was a delete. */
  private final Map<TopicPartition, byte[]> lastDeletes;

  /** With a delay, only the caches that repeat their invalidations after it. */
  public Targets(WorkerConfig config, long delayMs, TableShapes tables) {
    this(config, delayMs, tables, null, new HashMap<>());
  }

  private Targets(
      WorkerConfig config,
      long delayMs,
      TableShapes tables,
      @Nullable Set<String> part,
      Map<TopicPartition, byte[]> lastDeletes) {
    this.tables = tables;
    this.config = config;
    this.delayMs = delayMs;
    this.part = part;
    this.lastDeletes = lastDeletes;
    taggedServers = config.taggedServers();
    config
        .caches()
        .values()
        .forEach(
            cache ->
                cache.followedTopics().stream()
                    .filter(follow -> concerns(cache, follow))
                    .map(CacheConfig.Follow::source)
                    .distinct()
                    .forEach(
                        topic ->
                            followers
                                .computeIfAbsent(topic, first -> new ArrayList<>())
                                .add(cache)));
  }

  /** Finds what a worker that lacked these caches, or their follows, would pass over. */
  static Targets ofPart(WorkerConfig config, Set<String> caches, TableShapes tables) {
    return new Targets(config, 0, tables, caches, new HashMap<>());
  }

  Set<String> topics() {
    Set<String> names = new HashSet<>(followers.keySet());
    names.add(config.namespace().invalidations());
    return names;
  }

  private boolean concerns(CacheConfig cache) {
    return part == null || part.contains(cache.name());
  }

  /** Another cache's follow can give a tag of one that it reads for. */
  private boolean concerns(CacheConfig follower, CacheConfig.Follow follow) {
    return concerns(follower)
        || (follow.tag() != null && !requireNonNull(reachOf(follower)).isEmpty());
  }

  private Set<String> tagged(Predicate<CacheConfig> test) {
    return config.caches().values().stream()
        .filter(cache -> cache.isTagged() && test.test(cache))
        .map(CacheConfig::name)
        .collect(toSet());
  }

  /** Goes on where this has got to, under the configuration that is now in force. */
  @SuppressWarnings(
      "ReferenceEquality") // A change makes a new one, and comparing them would take long.
  Targets under(WorkerConfig latest) {
    return latest == config ? this : new Targets(latest, delayMs, tables, part, lastDeletes);
  }

  private void addTag(String tag, @Nullable Set<String> only, List<Target> targets) {
    if (only == null) {
      taggedServers.forEach(server -> targets.add(new Tag(tag, server, null)));
      return;
    }
    only.stream()
        .map(config.caches()::get)
        .filter(cache -> cache != null && cache.isTagged())
        .collect(
            groupingBy(
                cache -> cache.redis().name(), Collectors.mapping(CacheConfig::name, toSet())))
        .forEach((server, names) -> targets.add(new Tag(tag, server, names)));
  }

  /** A change that a team follows reaches only that file's caches. */
  private @Nullable Set<String> reachOf(CacheConfig follower) {
    return follower.team().isMain() && part == null
        ? null
        : tagged(
            cache ->
                (concerns(follower) || concerns(cache))
                    && (follower.team().isMain()
                        || cache.team().file().equals(follower.team().file())));
  }

  /** The targets. A reason for each cache that cannot use the record goes to {@code refused}. */
  public List<Target> of(
      ConsumerRecord<byte[], byte[]> record, long now, Consumer<String> refused) {
    List<Target> targets = new ArrayList<>();
    if (record.topic().equals(config.namespace().invalidations())) {
      try {
        EventParser.Named named = EventParser.invalidation(record.value());
        if (named.tag() != null && (delayMs == 0 || canMatterToAny(record.timestamp(), now))) {
          Set<String> files = named.onlyFiles();
          addTag(
              named.tag(),
              files == null && part == null
                  ? null
                  : tagged(
                      cache ->
                          concerns(cache)
                              && (files == null || files.contains(cache.team().file()))),
              targets);
        }
        if (named.key() != null && (part == null || part.contains(named.key().cache()))) {
          named(named.key(), record.timestamp(), now, targets);
        }
      } catch (IllegalArgumentException e) {
        refused.accept(Text.of(e));
      }
    }
    TopicPartition partition = new TopicPartition(record.topic(), record.partition());
    boolean followsItsDelete =
        record.key() != null && Arrays.equals(record.key(), lastDeletes.remove(partition));
    for (CacheConfig cache : followers.getOrDefault(record.topic(), List.of())) {
      for (CacheConfig.Follow follow : cache.followedTopics()) {
        if (follow.source().equals(record.topic())
            && concerns(cache, follow)
            && cache.isInvalidatedAfter(delayMs)
            && (follow.tag() == null
                ? canMatter(cache.lifetime(), record.timestamp(), now)
                : canMatterToAny(record.timestamp(), now))) {
          try {
            ChangeRecord change = new ChangeRecord(record.key(), record.value());
            if (change.isDelete()) {
              lastDeletes.put(partition, record.key());
            }
            // Such a tombstone is only there for compaction.
            if (!(change.isTombstone() && followsItsDelete)) {
              changed(
                  cache,
                  follow,
                  change.isTruncate(),
                  found -> change.findKeys(follow.columns(), tables.of(cache, follow), found),
                  targets);
            }
          } catch (IllegalArgumentException e) {
            refused.accept("cache " + cache.name() + ": " + Text.of(e));
          }
        }
      }
    }
    return targets;
  }

  /** The cache that a well-formed invalidation names; else null. */
  @Nullable String cacheOf(ConsumerRecord<byte[], byte[]> record) {
    try {
      KeyId id =
          record.topic().equals(config.namespace().invalidations())
              ? EventParser.invalidation(record.value()).key()
              : null;
      return id == null ? null : id.cache();
    } catch (IllegalArgumentException malformed) {
      return null;
    }
  }

  private void named(KeyId id, long sentAt, long now, List<Target> targets) {
    CacheConfig cache = config.cache(id.cache()).requireWritable();
    if (cache.isInvalidatedAfter(delayMs)
        && (delayMs == 0 || canMatter(cache.lifetime(), sentAt, now))) {
      targets.add(new InCache(id.cache(), cache.keys().check(id.key())));
    }
  }

  private boolean canMatterToAny(long changedAt, long now) {
    return config.caches().values().stream()
        .anyMatch(cache -> canMatter(cache.lifetime(), changedAt, now));
  }

  /** Spares a new group a topic's whole history. */
  private static boolean canMatter(Lifetime lifetime, long changedAt, long now) {
    return changedAt <= 0
        || now - changedAt
            <= Math.max(
                    lifetime.ttl() + lifetime.jitter() + lifetime.staleWindow(),
                    2 * lifetime.absentTtl())
                + CLOCK_SLACK_MS;
  }

  /** A tag that this cache's follow gives. */
  List<Target> ofTag(CacheConfig follower, String tag) {
    List<Target> targets = new ArrayList<>();
    addTag(tag, reachOf(follower), targets);
    return targets;
  }

  /** The caches that such a tag can be on. */
  Stream<String> taggedInReachOf(CacheConfig follower) {
    Set<String> reach = reachOf(follower);
    return tagged(cache -> cache.isInvalidatedAfter(delayMs)).stream()
        .filter(name -> reach == null || reach.contains(name));
  }

  private void changed(
      CacheConfig cache,
      CacheConfig.Follow follow,
      boolean allRows,
      KeyFinder keys,
      List<Target> targets) {
    TagTemplate tag = follow.tag();
    Set<String> reach = tag == null ? null : reachOf(cache);
    if (tag != null && tag.names().isEmpty()) {
      addTag(tag.format(Map.of()), reach, targets);
      return;
    }
    if (allRows) {
      // The rows are gone, and with them the names of their tags.
      Stream.concat(
              Stream.of(cache).filter(this::concerns).map(CacheConfig::name),
              tag == null ? Stream.empty() : taggedInReachOf(cache))
          .distinct()
          .forEach(name -> targets.add(new InCache(name, null)));
      return;
    }
    keys.find(
        parts -> {
          if (tag != null) {
            tag.spellings(
                    IntStream.range(0, parts.size())
                        .boxed()
                        .collect(toMap(tag.names()::get, parts::get)))
                .forEach(name -> addTag(name, reach, targets));
          } else {
            // Either one leads to the row's other spellings, also if the pattern refuses it.
            String key = cache.keys().join(parts);
            Stream.of(key, Spelling.fold(key))
                .filter(KeyRules.under("")::accepts)
                .limit(1)
                .forEach(accepted -> targets.add(new InCache(cache.name(), accepted)));
          }
        });
  }
}
