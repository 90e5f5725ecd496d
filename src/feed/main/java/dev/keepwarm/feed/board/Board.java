package dev.keepwarm.feed.board;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.core.store.Script;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What has changed in one application's database: rows by their tokens, and whole tables by
 * barriers. The feed's reader writes it, and every instance keeps a {@link Mirror} of it by which
 * stamps are judged. A change is put on it only once a load would see it. So a value is right if
 * nothing that it read has been put there since its load began.
 */
public final class Board implements AutoCloseable {
  /** Stands for whatever a load has read that cannot be named. No feed follows it. */
  public static final String ANY_RELATION = "*";

  private static final Script SCRIPT = new Script(Board.class, "board");
  private static final Duration POLL = ofMillis(100);
  private static final CompletableFuture<Boolean> CURRENT = completedFuture(true);

  /** A writer goes by a mirror up to this old, to learn whether any load reads its tables. */
  static final long FRESH_MS = 250;

  /** So a table's values count only from this long after it was first wished for. */
  private static final long NOTICE_MS = 300;

  private static final long REWISH_MS = 86_400_000;
  private static final int MAX_SHAPES = 32;

  final Scheduler clock;
  private final RedisLink link;
  private final String prefix;
  private final byte[][] keys;
  private final long createdAt;
  private final Scheduler.Alarm polls;
  private final Set<List<String>> wishing = ConcurrentHashMap.newKeySet();
  private final CompletableFuture<Boolean> firstProof = new CompletableFuture<>();
  private volatile boolean isPolling;
  private volatile Mirror mirror;
  private volatile boolean reachable = true;

  /** Redis's time when this process began. What was proven earlier may have had a gap since. */
  private volatile long startedAt = Long.MAX_VALUE;

  /** When this process last committed a change that it could not put on the board. */
  private volatile long unpostedAt = -1;

  @GuardedBy("this")
  private boolean pulling;

  @GuardedBy("this")
  private @Nullable CompletableFuture<Boolean> nextPull;

  public Board(RedisLink link, Namespace namespace, String name, Scheduler scheduler) {
    this.link = link;
    clock = scheduler;
    prefix = namespace.boardPrefix(name);
    keys = Stream.of("version", "state", "marks", "rows").map(this::key).toArray(byte[][]::new);
    createdAt = scheduler.nanos();
    mirror = new Mirror("", createdAt);
    polls =
        scheduler.every(
            POLL,
            () -> {
              if (isPolling) {
                Futures.detach(refresh());
              }
            });
  }

  private byte[] key(String name) {
    return (prefix + name).getBytes(UTF_8);
  }

  /** While it is, the mirror is never more than a moment behind. */
  public void setPolling(boolean polling) {
    isPolling = polling;
  }

  public byte[] versionKey() {
    return keys[0];
  }

  public Mirror mirror() {
    return mirror;
  }

  /** Redis's time, or a little less. */
  public long millis() {
    Mirror.Head head = mirror.head();
    return head.millis() + clock.millisSince(head.answeredAt());
  }

  public Moment moment() {
    Mirror now = mirror;
    return new Moment(now.id, now.head().seq(), millis());
  }

  long startedAt() {
    return startedAt;
  }

  long unpostedAt() {
    return unpostedAt;
  }

  void noteUnposted() {
    unpostedAt = millis();
  }

  boolean isReachable() {
    return reachable;
  }

  /** Whether every commit up to so long ago is on it. */
  public boolean isProven(long withinMs) {
    long provenAt = mirror.head().provenAt();
    return provenAt >= startedAt && millis() - provenAt < withinMs;
  }

  /** Completes once there is a proof from this process's own time. */
  public CompletableFuture<?> firstProof() {
    return firstProof.copy();
  }

  /** Completes once the mirror has this version or a later one. */
  public CompletableFuture<?> catchUp(byte @Nullable [] version) {
    Mirror now = mirror;
    if (Arrays.equals(version, now.head().version())) {
      return CURRENT;
    }
    String text = version == null ? "" : new String(version, UTF_8);
    return text.startsWith(now.id + " ")
            && Long.parseLong(text.substring(now.id.length() + 1)) <= now.head().seq()
        ? CURRENT
        : refresh();
  }

  /** Completes after a pull that is sent after this call. Callers share them. */
  public CompletableFuture<Boolean> refresh() {
    CompletableFuture<Boolean> own = new CompletableFuture<>();
    synchronized (this) {
      if (pulling) {
        nextPull = requireNonNullElse(nextPull, own);
        return nextPull.copy();
      }
      pulling = true;
    }
    pull(own);
    return own.copy();
  }

  private void pull(CompletableFuture<Boolean> done) {
    Mirror before = mirror;
    long askedAt = clock.nanos();
    Futures.whenDone(
        run("pull", Stream.of(before.id, before.head().seq()))
            .thenApply(reply -> update(before, reply, askedAt)),
        (updated, error) -> {
          reachable = error == null;
          CompletableFuture<Boolean> next;
          synchronized (this) {
            next = nextPull;
            nextPull = null;
            pulling = next != null;
          }
          if (next != null) {
            pull(next);
          }
          if (error == null) {
            done.complete(true);
          } else {
            done.completeExceptionally(error);
          }
        });
  }

  private boolean update(Mirror before, Script.Reply reply, long askedAt) {
    Mirror now = before.id.equals(reply.text(0)) ? before : new Mirror(reply.text(0), askedAt);
    now.update(reply, askedAt, clock.nanos());
    if (startedAt == Long.MAX_VALUE) {
      startedAt = reply.number(2) - clock.millisSince(createdAt);
    }
    mirror = now;
    if (now.head().provenAt() >= startedAt) {
      firstProof.complete(true);
    }
    return true;
  }

  /** Asks for a relation to be followed, with tokens of these kinds, unless it has lately been. */
  public void wish(String relation, Collection<List<String>> shapes) {
    Map<List<String>, Long> known = mirror.of(relation).wishes;
    long oldest = MILLISECONDS.toMicros(millis() - REWISH_MS);
    List<List<String>> wishes =
        Stream.concat(Stream.of(List.<String>of()), shapes.stream())
            .filter(
                shape ->
                    known.containsKey(shape)
                        ? known.getOrDefault(shape, 0L) < oldest
                        : known.size() <= MAX_SHAPES)
            .map(shape -> Stream.concat(Stream.of(relation), shape.stream()).toList())
            .filter(wishing::add)
            .toList();
    if (!wishes.isEmpty()) {
      Futures.whenDone(
          run("wish", wishes.stream().map(Json::write)).thenCompose(reply -> refresh()),
          (done, error) -> wishes.forEach(wishing::remove));
    }
  }

  /** Whether every writer that commits after that moment knows that loads read this relation. */
  public boolean isKnownToWriters(String relation, Moment since) {
    long firstWished = mirror.of(relation).firstWished;
    return firstWished > 0 && firstWished / 1_000 + NOTICE_MS <= since.millis();
  }

  /** It is served once every earlier commit is on the board. */
  CompletableFuture<Long> takeTicket() {
    return run("ticket", Stream.empty()).thenApply(reply -> reply.number(0));
  }

  /** Zero if none has been taken. */
  public CompletableFuture<Long> latestTicket() {
    return link.call(redis -> redis.hget(keys[1], "ticket".getBytes(UTF_8)))
        .thenApply(ticket -> ticket == null ? 0 : Long.parseLong(new String(ticket, UTF_8)));
  }

  /** Refutes whatever has read these relations. {@code unserved} is a ticket, or zero. */
  CompletableFuture<?> bar(Collection<String> relations, long unserved) {
    return run("bar", Stream.concat(Stream.of(unserved), relations.stream()));
  }

  /** The position up to which it has this server's changes; negative if it has none. */
  public CompletableFuture<Long> reached(String server) {
    return link.call(
            redis -> redis.hmget(keys[1], "server".getBytes(UTF_8), "position".getBytes(UTF_8)))
        .thenApply(
            state ->
                Arrays.equals(state.get(0).getValueOrElse(null), server.getBytes(UTF_8))
                    ? Long.parseLong(new String(state.get(1).getValue(), UTF_8))
                    : -1);
  }

  /** Completes with whether its reader is in charge. */
  public CompletableFuture<Boolean> publish(Bulletin news, Collection<String> tokens) {
    byte[][] all = Arrays.copyOf(keys, keys.length + 1);
    all[keys.length] = key("turn:" + news.reader());
    return run(all, "publish", Stream.concat(Stream.of((Object) Json.write(news)), tokens.stream()))
        .thenApply(reply -> reply.number(0) == 1);
  }

  private CompletableFuture<Script.Reply> run(String step, Stream<?> arguments) {
    return run(keys, step, arguments);
  }

  private CompletableFuture<Script.Reply> run(byte[][] names, String step, Stream<?> arguments) {
    String newId = Long.toHexString(ThreadLocalRandom.current().nextLong());
    return SCRIPT.run(link, names, Stream.concat(Stream.of(step, newId), arguments).toArray());
  }

  @Override
  public void close() {
    polls.cancel();
  }
}
