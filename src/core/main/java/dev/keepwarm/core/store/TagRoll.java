package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Namespace;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds out when Redis has evicted a tag's index. Nothing else lists a tag's keys, so every tagged
 * cache is then cleared.
 *
 * <p>A Redis that has never evicted a key needs none of this. On one that has, a roll names each
 * tag that should have an index, and the listing that puts a tag on the roll seals its index. A tag
 * that is on the roll with no sealed index has lost a listing, which begins a new epoch with an
 * empty roll. So does the loss of the roll itself. A cache is covered once it has been cleared in
 * the present epoch.
 */
public final class TagRoll {
  private static final Script ENROL = new Script(TagRoll.class, "roll-enrol");
  private static final Script HAS = new Script(TagRoll.class, "roll-has");
  private static final Script LOST = new Script(TagRoll.class, "roll-lost");
  private static final Script CACHES = new Script(TagRoll.class, "roll-caches");
  private static final Script CLEANED = new Script(TagRoll.class, "roll-clean");
  private static final String CACHE = "cache:";
  private static final String CLEAN = "clean:";

  /**
   * A cache with tags, as a process that does not have it needs to know it.
   *
   * @param ownerOnly whether only a process that has it can tell its keys from the application's
   */
  public record TaggedCache(
      String name, String prefix, @Nullable String pattern, long lifeMs, boolean ownerOnly) {
    public TaggedCache {
      requireNonNull(name);
      requireNonNull(prefix);
    }

    public static TaggedCache of(String name, KeyRules keys, long lifeMs, boolean ownerOnly) {
      return new TaggedCache(
          name,
          keys.prefix(),
          keys.pattern() == null ? null : keys.pattern().toString(),
          lifeMs,
          ownerOnly);
    }

    private String id() {
      return name + ":" + prefix;
    }
  }

  /** One process's part. */
  public interface Caches {
    CompletableFuture<List<TaggedCache>> known();

    /** Completes with false if it is left to a process that has the cache. */
    CompletableFuture<Boolean> clear(TaggedCache cache);
  }

  private final RedisLink link;
  private final byte[][] roll;

  /**
   * A server's count of evictions starts again at a failover, so the roll's presence counts too.
   */
  private volatile boolean seen;

  TagRoll(RedisLink link, Namespace namespace) {
    this.link = link;
    roll = new byte[][] {namespace.tagKey("tag-roll", "{all}").getBytes(UTF_8)};
  }

  /** Completes with a 1 or a 0 for each tag: whether this listing must seal its index. */
  CompletableFuture<String> enrol(List<String> tags, long lifeMs) {
    return ENROL
        .run(link, roll, Stream.concat(Stream.of(lifeMs), tags.stream()).toArray())
        .thenApply(reply -> reply.text(0));
  }

  CompletableFuture<Boolean> has(String tag) {
    return HAS.run(link, roll, tag)
        .thenApply(
            reply -> {
              seen = reply.number(0) == 1;
              return reply.number(1) == 1;
            });
  }

  CompletableFuture<?> lost(String tag) {
    return LOST.run(link, roll, tag);
  }

  CompletableFuture<?> mend(boolean afterInvalidation, Caches caches) {
    return (afterInvalidation ? completedFuture(false) : has(""))
        .thenCompose(asked -> seen ? completedFuture(true) : mayHaveEvicted())
        .thenCompose(
            needed ->
                needed
                    ? caches.known().thenCompose(known -> mend(afterInvalidation, known, caches))
                    : completedFuture(null));
  }

  /** A server that does not say may have. */
  private CompletableFuture<Boolean> mayHaveEvicted() {
    List<CompletableFuture<ServerInfo>> all =
        Shard.all(link).stream().map(shard -> ServerInfo.of(shard.master(), "stats")).toList();
    return Futures.all(all)
        .thenApply(
            done ->
                all.stream().anyMatch(stats -> stats.join().number("evicted_keys").orElse(1L) > 0));
  }

  private CompletableFuture<Void> mend(
      boolean afterInvalidation, List<TaggedCache> known, Caches caches) {
    Object[] arguments =
        Stream.concat(
                Stream.of(afterInvalidation ? 1 : 0),
                known.stream().flatMap(cache -> Stream.of(Json.write(cache), cache.lifeMs())))
            .toArray();
    return CACHES
        .run(link, roll, arguments)
        .thenCompose(
            reply -> {
              Set<String> notes =
                  IntStream.range(1, reply.items().size()).mapToObj(reply::text).collect(toSet());
              Map<String, TaggedCache> owed = new HashMap<>();
              notes.stream()
                  .filter(note -> note.startsWith(CACHE))
                  .map(
                      note ->
                          Json.readOrNull(
                              note.substring(CACHE.length()).getBytes(UTF_8), TaggedCache.class))
                  .filter(Objects::nonNull)
                  .filter(
                      cache ->
                          !notes.contains(CLEAN + cache.id())
                              && (afterInvalidation || known.contains(cache)))
                  .forEach(cache -> owed.put(cache.id(), cache));
              return Futures.all(
                  owed.values().stream()
                      .map(
                          cache ->
                              caches
                                  .clear(cache)
                                  .thenCompose(
                                      cleared ->
                                          cleared
                                              ? CLEANED.run(link, roll, reply.number(0), cache.id())
                                              : completedFuture(reply)))
                      .toList());
            });
  }
}
