package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.Settings;
import io.lettuce.core.RedisConnectionException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Runs a cache's commands and scripts. Any thread may call it. */
sealed class RedisCacheStore implements CacheStore permits FollowedStore {
  private static final int RELEASE_ATTEMPTS = 80;
  private static final Duration RELEASE_RETRY = ofMillis(250);

  /** How long a failure stays on record after its back-off, beyond one more attempt. */
  private static final long FAILURE_MEMORY_MS = 5_000;

  private static final long FOREIGN_MEMORY_MS = 600_000;
  private static final String UNSTORED =
      "the value's own TTL is zero, so only a reader with a loader can have it";

  private static final int KEPT_ALIVE_AT_ONCE = 100;

  /**
   * What one connection's stores share.
   *
   * @param followed whether the workers say that the cache with this prefix follows a table
   */
  record Shared(
      RedisLink link,
      Scheduler scheduler,
      ReplicaWaits replicas,
      TagIndex tags,
      Tracking tracking,
      Spellings spellings,
      Authors authors,
      SharedReads reads,
      SharedScans scans,
      LoadList loads,
      Failovers failovers,
      Rechecks rechecks,
      Predicate<String> followed) {}

  private final Shared shared;
  private final RedisLink link;
  private final Scheduler scheduler;
  private final TagIndex tags;
  private final Tracking tracking;
  private final LoadList loads;
  private final CacheDefinition cache;
  private final LongSupplier ttlCapMs;
  private final boolean marks;
  private final KnownValues known;
  private volatile boolean subscribed;
  private volatile boolean sharesReads;
  private volatile boolean touchIsRefused;

  /** Its loaded values get a TTL of at most the cap, and if asked a mark as the fleet's. */
  RedisCacheStore(Shared shared, CacheDefinition cache, LongSupplier ttlCapMs, boolean marks) {
    this.shared = shared;
    link = shared.link();
    scheduler = shared.scheduler();
    tags = shared.tags();
    tracking = shared.tracking();
    loads = shared.loads();
    this.cache = cache;
    this.ttlCapMs = ttlCapMs;
    this.marks = marks;
    known = new RedisKnownValues(this, shared, cache);
  }

  @Override
  public CacheDefinition definition() {
    return cache;
  }

  @Override
  public PendingReply<List<Stored>> read(List<String> keys, IntPredicate withTtl) {
    if (sharesReads) {
      return shared.reads().read(keys.stream().map(cache.keys().prefix()::concat).toList());
    }
    byte[][] names = new byte[keys.size()][];
    for (int i = 0; i < names.length; i++) {
      names[i] = name(keys.get(i));
    }
    return subscribed
        ? ValueReads.watched(link, tracking, names)
        : ValueReads.plain(link, names, withTtl);
  }

  boolean isSubscribed() {
    return subscribed;
  }

  @Override
  public CacheStore sharingReads() {
    sharesReads = true;
    return this;
  }

  @Override
  public CompletableFuture<?> subscribe(ChangeListener listener) {
    CompletableFuture<?> asked = tracking.subscribe(cache.keys().prefix(), listener);
    subscribed = true;
    return asked;
  }

  @Override
  public @Nullable Watch watchOf(String key) {
    Tracking.Line line = tracking.lineOf(name(key));
    return line == null ? null : line.watch();
  }

  @Override
  public CompletableFuture<Claim> look(String key, Due due) {
    return forRole(due, () -> claim(key, due, "", 0));
  }

  private CompletableFuture<Claim> forRole(Due due, Supplier<CompletableFuture<Claim>> step) {
    return due.role() == Due.Role.LOADER || due.role() == Due.Role.BULK
        ? link.unlessSilent(step)
        : step.get();
  }

  @Override
  public CompletableFuture<Claim> claim(String key, Due due) {
    return forRole(
        due,
        () ->
            listSpelling(key)
                .thenCompose(
                    listed ->
                        cache.values().isTagged()
                            ? tags.open(cache).thenCompose(time -> lock(key, due, time))
                            : lock(key, due, 0)));
  }

  private boolean isFollowed() {
    return cache.get(Settings.FOLLOWED) || shared.followed().test(cache.keys().prefix());
  }

  private CompletableFuture<?> listSpelling(String key) {
    return !isFollowed()
        ? completedFuture(true)
        : shared
            .spellings()
            .add(
                cache,
                key,
                Math.max(cache.lifetime().longest(), cache.lifetime().longestAbsent())
                    + cache.millis(Settings.LOAD_TIMEOUT)
                    + cache.millis(Settings.LOCK_LEASE));
  }

  @Override
  public CompletableFuture<List<String>> otherSpellings(String key) {
    return isFollowed() ? shared.spellings().othersOf(cache, key) : completedFuture(List.of());
  }

  @Override
  public CompletableFuture<?> keepAlive(List<String> keys) {
    int atOnce = link.hashTags() ? 1 : KEPT_ALIVE_AT_ONCE;
    List<CompletableFuture<?>> sent = new ArrayList<>();
    for (int from = 0; from < keys.size(); from += atOnce) {
      byte[][] names =
          keys.subList(from, Math.min(keys.size(), from + atOnce)).stream()
              .map(this::name)
              .toArray(byte[][]::new);
      sent.add(
          Script.KEEP_ALIVE
              .run(link, names, touchIsRefused ? 1 : 0)
              .thenAccept(reply -> touchIsRefused = reply.number(0) == 0));
    }
    return Futures.all(sent);
  }

  private CompletableFuture<Claim> lock(String key, Due due, long tagTime) {
    String token = UUID.randomUUID().toString();
    return claim(key, due, token, tagTime)
        .whenComplete(
            (claim, error) -> {
              if (error != null && !(Futures.unwrap(error) instanceof RedisConnectionException)) {
                // It was sent, and only its reply may have been lost.
                releaseEventually(key, token, RELEASE_ATTEMPTS);
              }
            })
        .thenCompose(
            claim ->
                claim instanceof Claim.Acquired lock && cache.host().exist()
                    ? listed(lock)
                    : completedFuture(claim));
  }

  private CompletableFuture<Claim> listed(Claim.Acquired lock) {
    return loads
        .add(cache, lock.key(), lock.token())
        .whenComplete(
            (done, error) -> {
              if (error != null) {
                releaseEventually(lock.key(), lock.token(), RELEASE_ATTEMPTS);
              }
            })
        .thenApply(quiet -> lock.evictedAt(scheduler.nanos() - quiet.toNanos()));
  }

  private CompletableFuture<Claim> claim(String key, Due due, String token, long tagTime) {
    long dueTtl = cache.lifetime().staleWindow() + due.lead();
    return Script.CLAIM
        .run(
            link,
            names(key),
            token,
            cache.lockLeaseMs(due.role() == Due.Role.REBUILDER),
            dueTtl,
            due.expiresAt(),
            due.role().label(),
            Math.max(FOREIGN_MEMORY_MS, 4 * cache.lifetime().ttl()),
            cache.lifetime().staleWindow(),
            due.overtakes() ? cache.millis(Settings.LOCK_WAIT) : 0)
        .thenApply(
            reply ->
                switch (reply.text(0)) {
                  case "present" ->
                      new Claim.Present(reply.bytes(3), reply.number(1), reply.number(2));
                  case "absent" -> new Claim.Absent(reply.number(1), reply.number(2));
                  case "failed" -> new Claim.Failed(reply.text(1));
                  case "foreign" -> new Claim.Foreign();
                  case "locked" -> new Claim.Locked();
                  case "vacant" -> new Claim.Vacant();
                  default ->
                      new Claim.Acquired(
                          key,
                          reply.text(4),
                          due.role(),
                          reply.number(1),
                          reply.bytes(2),
                          tagTime,
                          reply.number(3),
                          reply.number(3) - monotonicMs(),
                          0);
                });
  }

  @Override
  public CompletableFuture<Boolean> renew(Claim.Acquired lock) {
    if (cache.values().isTagged()) {
      Futures.detach(tags.open(cache));
    }
    return Script.RENEW
        .run(
            link,
            new byte[][] {names(lock.key())[1]},
            lock.token(),
            cache.lockLeaseMs(lock.role() == Due.Role.REBUILDER))
        .thenApply(reply -> reply.number(0) == 1);
  }

  @Override
  public CompletableFuture<Written> write(Claim.Acquired lock, @Nullable LoadedValue value) {
    return writeWith(lock, value, null);
  }

  /** {@code stamp} is stored beside it, and expires with it. */
  CompletableFuture<Written> writeWith(
      Claim.Acquired lock, @Nullable LoadedValue value, byte @Nullable [] stamp) {
    RandomGenerator random = ThreadLocalRandom.current();
    CacheDefinition capped = cache.cappedAt(ttlCapMs.getAsLong());
    long ttl =
        value == null ? capped.lifetime().drawAbsentTtl(random) : capped.drawTtl(value, random);
    List<String> own = cache.values().isTagged() ? cache.tagsOf(lock.key(), value) : List.of();
    long now = lock.clockOffsetMs() + monotonicMs();
    // A value that may be renewed is known to be right only as of its lock. A slow load still gets
    // half of its TTL.
    long latest =
        value != null && value.basis() != null && ttl > 0
            ? Math.max(lock.at() + ttl, now + ttl / 2)
            : hasDeadline(ttl, own) ? now + ttl : 0;
    if (own.isEmpty()) {
      return write(lock, value, stamp, ttl, latest);
    }
    return (ttl == CacheDefinition.NOT_STORED ? completedFuture(true) : list(lock.key(), own, ttl))
        .thenCompose(listed -> tags.areUntouchedSince(lock.tagTime(), own))
        .whenComplete(
            (untouched, error) -> {
              if (error != null) {
                releaseEventually(lock.key(), lock.token(), RELEASE_ATTEMPTS);
              }
            })
        .thenCompose(
            untouched ->
                untouched
                    ? write(lock, value, stamp, ttl, latest)
                    : release(lock, null).thenApply(released -> new Written(false, -2, -2)));
  }

  private CompletableFuture<?> list(String key, List<String> own, long ttl) {
    return CompletableFuture.allOf(
        tags.add(cache, key, own, ttl),
        cache.values().isTagged()
            ? tags.ends.note(
                cache, key, ttl == CacheDefinition.FOR_EVER ? Limits.MAX_TTL.toMillis() : ttl)
            : completedFuture(true));
  }

  private long monotonicMs() {
    return NANOSECONDS.toMillis(scheduler.nanos());
  }

  /**
   * Whether a delay must not move the value's expiry: past its own TTL, or past its tags' listings.
   */
  private boolean hasDeadline(long ttl, List<String> ownTags) {
    return ttl > 0 && (cache.lifetime().perValue() || !ownTags.isEmpty());
  }

  private CompletableFuture<Written> write(
      Claim.Acquired lock,
      @Nullable LoadedValue value,
      byte @Nullable [] stamp,
      long ttl,
      long latest) {
    long missingWindow = value != null && value.firm() ? cache.lifetime().staleWindow() : 0;
    String basis = value == null || value.firm() || !marks ? null : value.basis();
    KnownValues.Note note =
        basis == null || stamp != null
            ? null
            : new KnownValues.Note(
                1,
                basis,
                lock.at(),
                ThreadLocalRandom.current().nextLong(1L << (Byte.SIZE * Notes.LOAD_BYTES)),
                cache.tagsOf(lock.key(), value));
    byte[] packed =
        note != null && shared.authors().sharesMarks()
            ? Notes.packed(name(lock.key()), note)
            : null;
    byte[] last = note == null ? stamp : packed == null ? Json.write(note) : packed;
    String flags =
        (cache.get(Settings.WATCH) ? "w" : "")
            + (lock.role() == Due.Role.REBUILDER ? "c" : "")
            + (missingWindow > 0 ? "f" : "")
            + (cache.host().writesValues() ? "h" : "")
            + (stamp == null ? "" : "s")
            + (packed == null ? "" : "p")
            + (latest > 0 ? Long.toString(latest) : "");
    Object[] arguments =
        value == null || cache.host().writesValues()
            ? new Object[] {lock.token(), lock.expiry(), lock.digest(), ttl, flags}
            : new Object[] {
              lock.token(),
              lock.expiry(),
              lock.digest(),
              ttl,
              flags,
              ttl == CacheDefinition.NOT_STORED ? UNSTORED : value.bytes()
            };

    if (last != null) {
      arguments = Arrays.copyOf(arguments, arguments.length + 1);
      arguments[arguments.length - 1] = last;
    }
    return unlock(Script.WRITE, lock, arguments)
        .thenApply(
            reply ->
                new Written(
                    reply.number(0) == 1,
                    reply.number(1) + (reply.number(0) == 1 && ttl > 0 ? missingWindow : 0),
                    reply.number(2),
                    reply.number(3),
                    reply.number(4) == 1))
        .thenApply(written -> recalledIfEarly(lock, value, written));
  }

  /**
   * Unlike a second invalidation, this takes only what a load has stored, and never a value that
   * was put since.
   */
  private Written recalledIfEarly(
      Claim.Acquired lock, @Nullable LoadedValue value, Written written) {
    long lockedAt = MILLISECONDS.toNanos(lock.at() - lock.clockOffsetMs());
    long settledAt = lock.evictedAt() + Rechecks.LAG.toNanos();
    if (cache.host().exist()
        && written.stored()
        && lockedAt - settledAt < 0
        && doubtsEarlyLoads()) {
      Lifetime lifetime = cache.lifetime();
      scheduler.after(
          ofNanos(settledAt - scheduler.nanos()).plus(RELEASE_RETRY),
          () ->
              Futures.detach(
                  isStill(name(lock.key()), value, written)
                      .thenCompose(
                          same ->
                              same
                                  ? remove(lock.key(), lifetime.grace(), lifetime.unservedMs())
                                  : completedFuture(Removed.FOREIGN))));
    }
    return written;
  }

  /** A stamp shows whether a load was early. */
  private boolean doubtsEarlyLoads() {
    return cache.prover() == null
        && !cache.settings().given().containsKey(Settings.SECOND_INVALIDATION);
  }

  @Override
  public boolean recheckLater(String key, Rechecks.Step step) {
    return cache.host().exist()
        || !doubtsEarlyLoads()
        || shared.rechecks().book(cache.keys().prefix() + key, key.isEmpty(), step);
  }

  @Override
  public CompletableFuture<Optional<Removed>> recheck(String key, long graceMs) {
    byte[][] names = names(key);
    // Asked in this order, a load that ends in between is not missed.
    CompletableFuture<Long> locks = link.call(redis -> redis.exists(names[1]));
    CompletableFuture<Long> stored = link.call(redis -> redis.exists(names[0], names[2]));
    return CompletableFuture.allOf(locks, stored)
        .thenCompose(
            known -> {
              if (locks.join() > 0) {
                return completedFuture(Optional.empty());
              }
              return stored.join() == 0
                  ? completedFuture(Optional.of(Removed.FOREIGN))
                  : invalidateFound(key, graceMs).thenApply(Optional::of);
            });
  }

  private CompletableFuture<Boolean> isStill(
      byte[] name, @Nullable LoadedValue value, Written written) {
    return value != null && written.expiresAt() == -1
        ? link.call(redis -> redis.get(name)).thenApply(held -> Arrays.equals(held, value.bytes()))
        : link.call(redis -> redis.pexpiretime(name))
            .thenApply(expiry -> expiry == (value == null ? -2 : written.expiresAt()));
  }

  @Override
  public CompletableFuture<?> release(Claim.Acquired lock, @Nullable Failure failure) {
    if (failure == null) {
      return unlock(Script.RELEASE, lock, lock.token());
    }
    long recordMs = failure.backoffMs() + cache.millis(Settings.LOAD_TIMEOUT) + FAILURE_MEMORY_MS;
    return unlock(
        Script.RELEASE,
        lock,
        lock.token(),
        lock.role().label(),
        failure.error(),
        failure.backoffMs(),
        recordMs);
  }

  private CompletableFuture<Script.Reply> unlock(
      Script script, Claim.Acquired lock, Object... arguments) {

    CompletableFuture<Script.Reply> unlocked =
        script
            .run(link, namesWithMark(lock.key()), arguments)
            .whenComplete(
                (reply, error) -> {
                  if (error != null) {
                    releaseEventually(lock.key(), lock.token(), RELEASE_ATTEMPTS);
                  }
                });
    return cache.host().exist()
        ? unlocked.thenCompose(
            reply ->
                loads
                    .remove(cache.keys().prefix() + lock.key(), lock.token())
                    .thenApply(done -> reply))
        : unlocked;
  }

  /** Frees a lock as soon as Redis answers again, so that nobody waits out its lease. */
  private void releaseEventually(String key, String token, int attempts) {
    Futures.whenDone(
        Script.RELEASE.run(link, names(key), token),
        (reply, error) -> {
          if (error != null && attempts > 1) {
            scheduler.after(RELEASE_RETRY, () -> releaseEventually(key, token, attempts - 1));
          }
        });
  }

  @Override
  public CompletableFuture<Optional<byte[]>> stale(String key, boolean onlyIfFailing) {
    Lifetime lifetime = cache.lifetime();
    return Script.STALE
        .run(
            link,
            names(key),
            lifetime.staleWindow() - lifetime.staleIfError(),
            onlyIfFailing ? 1 : 0)
        .thenApply(
            reply -> reply.items().isEmpty() ? Optional.empty() : Optional.of(reply.bytes(0)));
  }

  /**
   * A put has no lock to void, so it is listed under its tags again, in case one was invalidated in
   * between.
   */
  @Override
  public CompletableFuture<Boolean> put(String key, LoadedValue value) {
    long ttl = cache.drawTtl(value, ThreadLocalRandom.current());
    if (ttl == CacheDefinition.NOT_STORED) {
      return invalidate(key, 0).thenApply(removed -> removed != Removed.FOREIGN);
    }
    // A new master could have the value from before it.
    repeatAfterFailover(key, () -> Script.REPLACE.run(link, names(key), 0, 0));
    List<String> own = cache.tagsOf(key, value);
    long beganAt = monotonicMs();
    CompletableFuture<Long> latest =
        hasDeadline(ttl, own)
            ? link.timeAt(name(key)).thenApply(now -> now - (monotonicMs() - beganAt) + ttl)
            : completedFuture(0L);
    return CompletableFuture.allOf(latest, listSpelling(key), list(key, own, ttl))
        .thenCompose(
            listed -> Script.REPLACE.run(link, names(key), ttl, latest.join(), value.bytes()))
        .thenCompose(
            reply -> {
              shared.rechecks().cancel(cache.keys().prefix() + key);
              return tags.add(cache, key, own, ttl).thenApply(listed -> reply.number(0) == 1);
            });
  }

  @Override
  public CompletableFuture<Removed> invalidate(String key, long graceMs) {
    return (cache.host().exist()
            ? loads.noteEviction(cache.keys().prefix() + key)
            : completedFuture(true))
        .thenCompose(noted -> remove(key, graceMs, cache.lifetime().unservedMs()));
  }

  @Override
  public CompletableFuture<Removed> invalidateFound(String key, long graceMs) {
    return cache.host().setsTtls()
        ? remove(key, graceMs, cache.lifetime().unservedMs())
        : remove(key, graceMs, cache.lifetime().unservedMs(), "", 1);
  }

  private CompletableFuture<Removed> remove(String key, Object... arguments) {
    Supplier<CompletableFuture<Script.Reply>> command =
        () -> Script.REPLACE.run(link, names(key), arguments);
    return command
        .get()
        .whenComplete(
            (reply, error) -> {
              if (error == null) {
                repeatAfterFailover(key, command::get);
              }
            })
        .thenApply(
            reply ->
                reply.number(0) == 0
                    ? Removed.FOREIGN
                    : reply.number(0) == 1 ? Removed.GONE : Removed.GRACED);
  }

  @Override
  public void repeatAfterFailover(String key, Supplier<CompletableFuture<?>> again) {
    shared.failovers().remember(cache.keys().prefix() + key, again);
  }

  @Override
  public CompletableFuture<?> endOverdueValues() {
    return tags.ends.enforce(cache);
  }

  @Override
  public CompletableFuture<?> shorten(String key, long longestMs, long longestAbsentMs) {
    Lifetime lifetime = cache.lifetime();
    long freshMs = lifetime.ttl() - ThreadLocalRandom.current().nextLong(lifetime.ttl() / 2);
    return Script.SHORTEN.run(
        link,
        names(key),
        longestMs,
        freshMs + lifetime.staleWindow(),
        longestAbsentMs,
        lifetime.absentTtl());
  }

  @Override
  public CompletableFuture<?> scan(Function<List<String>, CompletableFuture<?>> page) {
    KeyScan.Visitor visitor = new KeyScan.Visitor(cache, page);
    return (cache.host().exist()
            ? loads.noteClearing(cache.keys().prefix())
            : completedFuture(true))
        .thenCompose(
            noted -> {
              shared.scans().add(visitor);
              return visitor.finished();
            });
  }

  private CompletableFuture<Boolean> scanAlone(
      Function<List<String>, CompletableFuture<?>> page, Consumer<KeyScan> passes) {
    KeyScan.Visitor visitor = new KeyScan.Visitor(cache, page);
    passes.accept(new KeyScan(link, List.of(visitor)));
    return visitor.finished();
  }

  @Override
  public CompletableFuture<?> scanOnce(Function<List<String>, CompletableFuture<?>> page) {
    return voidLoads(KeyNames.glob(cache.keys().prefix()))
        .thenCompose(done -> scanAlone(page, KeyScan::once));
  }

  @Override
  public CompletableFuture<?> voidLoads(String glob) {
    return loads.noteClearing(cache.keys().prefix()).thenCompose(noted -> loads.voidAll(glob));
  }

  @Override
  public CallNotes calls() {
    return new CallNotes(link, cache.keys().prefix());
  }

  @Override
  public CompletableFuture<Long> ttlOf(String key) {
    return link.call(redis -> redis.pttl(name(key)));
  }

  @Override
  public CompletableFuture<?> scanValues(Function<List<String>, CompletableFuture<?>> page) {
    return scanAlone(page, KeyScan::values);
  }

  @Override
  public CompletableFuture<?> awaitReplicas(Collection<String> keys) {
    return shared
        .replicas()
        .await(
            keys.stream().map(key -> names(key)[3]).toList(),
            cache.get(Settings.WAIT_FOR_REPLICAS),
            cache.get(Settings.REPLICA_TIMEOUT));
  }

  @Override
  public KnownValues known() {
    return known;
  }

  long drawRenewal() {
    return cache
        .cappedAt(ttlCapMs.getAsLong())
        .drawnLifetime()
        .drawTtl(ThreadLocalRandom.current());
  }

  /** Keeps a key under its spelling and its tags for so much longer. */
  CompletableFuture<?> listAgain(String key, List<String> own, long ttl) {
    return CompletableFuture.allOf(listSpelling(key), list(key, own, ttl));
  }

  byte[][] namesWithMark(String key) {
    byte[][] keys = Arrays.copyOf(names(key), marks ? 6 : 4);
    if (marks) {
      keys[4] = shared.authors().mark(cache.keys().prefix() + key);
      keys[5] = shared.authors().marks(cache.keys().prefix() + key);
    }
    return keys;
  }

  byte[] name(String key) {
    return (cache.keys().prefix() + key).getBytes(UTF_8);
  }

  byte[][] names(String key) {
    return KeyNames.of(cache.keys().prefix() + key, link.hashTags()).stream()
        .map(name -> name.getBytes(UTF_8))
        .toArray(byte[][]::new);
  }
}
