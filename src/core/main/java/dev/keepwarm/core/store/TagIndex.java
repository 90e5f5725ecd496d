package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.Settings;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A namespace's tags in Redis. A tag and its keys can be on different nodes, so the order of the
 * steps does what one script cannot.
 *
 * <p>A load opens the log before it asks the origin. It then lists its key under each tag, checks
 * the log, and writes under its lock. An invalidation adds to the log, and then deletes each listed
 * key with its lock. If it comes before the check, the check fails. If it comes after, it finds the
 * key.
 */
final class TagIndex {
  private static final int PAGE = 250;
  private static final int MAX_LOGGED = 100_000;

  /** Sent all at once, the listings of a large batch would outlast their timeout. */
  private static final int TAGS_PER_COMMAND = 8;

  private static final int COMMANDS_AT_ONCE = 128;

  private final InFlightLimiter commands = new InFlightLimiter(COMMANDS_AT_ONCE);
  final TaggedEnds ends;
  private final TagRoll roll;
  private final RedisLink link;
  private final Namespace namespace;
  private final byte[][] log;

  TagIndex(RedisLink link, Namespace namespace, TagRoll roll) {
    this.roll = roll;
    ends = new TaggedEnds(link, namespace);
    this.link = link;
    this.namespace = namespace;
    log = new byte[][] {name("tag-log", "all")};
  }

  /** Keeps the log for one more lease, and completes with its time. */
  CompletableFuture<Long> open(CacheDefinition cache) {
    long leaseMs = cache.millis(Settings.LOCK_LEASE);
    return Script.TAG_LOG
        .run(link, log, "open", leaseMs, leaseMs + cache.millis(Settings.LOAD_TIMEOUT))
        .thenApply(reply -> reply.number(0));
  }

  /** Lists a key for this TTL, and for the lease in which its write may still come. */
  CompletableFuture<?> add(CacheDefinition cache, String key, List<String> tags, long ttlMs) {
    byte[] member = Json.write(TaggedKey.of(cache, key));
    long lifeMs =
        (ttlMs == CacheDefinition.FOR_EVER ? Limits.MAX_TTL.toMillis() : ttlMs)
            + cache.millis(Settings.LOCK_LEASE);
    return Futures.all(
        chunks(tags)
            .map(
                some ->
                    commands.run(
                        () ->
                            roll.enrol(some, lifeMs)
                                .thenCompose(seals -> list(some, member, lifeMs, seals))))
            .toList());
  }

  private CompletableFuture<?> list(List<String> tags, byte[] member, long lifeMs, String seals) {
    byte[][] indexes = tags.stream().map(tag -> name("tag", tag)).toArray(byte[][]::new);
    return !link.hashTags()
        ? Script.TAG_ADD.run(link, indexes, member, lifeMs, seals)
        : Futures.all(
            IntStream.range(0, indexes.length)
                .mapToObj(
                    i ->
                        Script.TAG_ADD.run(
                            link,
                            new byte[][] {indexes[i]},
                            member,
                            lifeMs,
                            seals.isEmpty() ? "" : seals.charAt(i)))
                .toList());
  }

  private Stream<List<String>> chunks(List<String> tags) {
    // Where each index needs a command of its own, fewer make a chunk.
    int size = link.hashTags() ? TAGS_PER_COMMAND / 4 : TAGS_PER_COMMAND;
    return IntStream.iterate(0, from -> from < tags.size(), from -> from + size)
        .mapToObj(from -> tags.subList(from, Math.min(tags.size(), from + size)));
  }

  /** False if one of the tags was invalidated after that time, or if the log cannot tell. */
  CompletableFuture<Boolean> areUntouchedSince(long time, List<String> tags) {
    List<CompletableFuture<Script.Reply>> checks =
        chunks(tags)
            .map(
                some ->
                    commands.run(
                        () ->
                            Script.TAG_LOG.run(
                                link,
                                log,
                                Stream.concat(Stream.of("check", time), some.stream()).toArray())))
            .toList();
    return Futures.all(checks)
        .thenApply(done -> checks.stream().allMatch(check -> check.join().number(0) == 1));
  }

  CompletableFuture<?> invalidate(
      String tag,
      @Nullable Set<String> only,
      Function<List<TaggedKey>, CompletableFuture<?>> page) {
    CompletableFuture<Boolean> finished = new CompletableFuture<>();
    Walk walk = new Walk(new byte[][] {name("tag", tag), name("tag-aside", tag)}, page, finished);
    CompletableFuture<?> logged = Script.TAG_LOG.run(link, log, "add", tag, MAX_LOGGED);
    // The roll shares the log's node, so this comes after it.
    CompletableFuture<Boolean> enrolled = roll.has(tag);
    walk.after(
        CompletableFuture.allOf(logged, enrolled),
        () -> {
          if (only == null) {
            walk.next(0, List.of());
          } else {
            walk.scan(only, 1, "0");
          }
        });
    return finished.thenCompose(
        whole ->
            enrolled.join() && !whole
                ? roll.lost(tag).thenApply(done -> false)
                : completedFuture(true));
  }

  private byte[] name(String part, String tag) {
    return namespace.tagKey(part, KeyNames.tagged(tag)).getBytes(UTF_8);
  }

  /** One invalidation's way through a tag's keys. It finishes with whether the index was sealed. */
  private final class Walk {
    private final byte[][] keys;
    private final Function<List<TaggedKey>, CompletableFuture<?>> page;
    private final CompletableFuture<Boolean> finished;

    Walk(
        byte[][] keys,
        Function<List<TaggedKey>, CompletableFuture<?>> page,
        CompletableFuture<Boolean> finished) {
      this.keys = keys;
      this.page = page;
      this.finished = finished;
    }

    void next(long hadTurn, List<Object> done) {
      CompletableFuture<Script.Reply> taken =
          Script.TAG_TAKE.run(
              link, keys, Stream.concat(Stream.of(hadTurn, PAGE), done.stream()).toArray());
      after(
          taken.thenCompose(reply -> page.apply(listed(reply))),
          () -> {
            Script.Reply reply = taken.join();
            if (reply.items().size() == 2) {
              finished.complete(reply.number(1) == 1);
            } else {
              next(reply.number(0), reply.items().subList(2, reply.items().size()));
            }
          });
    }

    /** The index, and then what is set aside, so a walk that begins meanwhile hides no key. */
    void scan(Set<String> caches, int part, String cursor) {
      CompletableFuture<Script.Reply> read = Script.TAG_SCAN.run(link, keys, part, cursor, PAGE);
      after(
          read.thenCompose(
              reply ->
                  page.apply(
                      listed(reply).stream().filter(key -> caches.contains(key.cache())).toList())),
          () -> {
            String next = read.join().text(0);
            if (!next.equals("0") || part == 1) {
              scan(caches, next.equals("0") ? 2 : part, next);
            } else {
              finished.complete(read.join().number(1) == 1);
            }
          });
    }

    private List<TaggedKey> listed(Script.Reply reply) {
      return IntStream.iterate(2, i -> i < reply.items().size(), i -> i + 2)
          .mapToObj(i -> Json.readOrNull(reply.bytes(i), TaggedKey.class))
          .filter(Objects::nonNull)
          .toList();
    }

    void after(CompletableFuture<?> step, Runnable then) {
      Futures.whenDone(
          step.thenRun(then),
          (done, error) -> {
            if (error != null) {
              finished.completeExceptionally(error);
            }
          });
    }
  }
}
