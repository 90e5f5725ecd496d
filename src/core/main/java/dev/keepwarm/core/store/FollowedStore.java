package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.Prover;
import dev.keepwarm.core.model.Stamp;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.LongSupplier;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The store of a cache whose loaders' statements are followed. A value counts only with a stamp
 * that holds, which is read in the same round trip. Any other is as good as missing.
 *
 * <p>A stamp begins with a checksum of its value, so it vouches for nothing that another program
 * has put in that value's place.
 */
final class FollowedStore extends RedisCacheStore {
  private static final int SUM_BYTES = 8;
  private static final byte[] NO_ROW = "no value".getBytes(UTF_8);
  private static final Written REFUSED = new Written(false, -2, -2);

  /** After so many values in a row that do not hold, someone else is evidently loading. */
  private static final int MAX_CLAIMS = 3;

  private final RedisLink link;
  private final Namespace namespace;
  private final Prover prover;

  FollowedStore(Shared shared, CacheDefinition cache, LongSupplier ttlCapMs, Prover prover) {
    super(shared, cache, ttlCapMs, false);
    link = shared.link();
    namespace = shared.authors().namespace();
    this.prover = prover;
  }

  @Override
  public PendingReply<List<Stored>> read(List<String> keys, IntPredicate withTtl) {
    int count = keys.size();
    // A value that the near cache is to keep must be read on the connection that tracks it.
    PendingReply<List<Stored>> watched = isSubscribed() ? super.read(keys, withTtl) : null;
    int first = watched == null ? count : 0;
    byte[][] names = new byte[first + count + 1][];
    for (int i = 0; i < count; i++) {
      names[i] = name(keys.get(i));
      names[first + i] = stampName(keys.get(i));
    }
    names[first + count] = prover.versionKey();
    PendingReply<List<Stored>> plain =
        ValueReads.plain(link, names, i -> i < first && withTtl.test(i));
    return new PendingReply<>() {
      @Override
      public List<Stored> await() throws InterruptedException {
        List<Stored> found = plain.await();
        Futures.join(prover.catchUp(found.get(first + count).value()));
        return judged(
            keys, watched == null ? found : watched.await(), found.subList(first, first + count));
      }

      @Override
      public CompletableFuture<List<Stored>> future() {
        CompletableFuture<List<Stored>> all = plain.future();
        return all.thenCompose(found -> prover.catchUp(found.get(first + count).value()))
            .thenCombine(
                watched == null ? all : watched.future(),
                (current, values) ->
                    judged(keys, values, all.join().subList(first, first + count)));
      }
    };
  }

  private List<Stored> judged(List<String> keys, List<Stored> values, List<Stored> stamps) {
    List<Stored> judged = new ArrayList<>(keys.size());
    for (int i = 0; i < keys.size(); i++) {
      Stored stored = values.get(i);
      byte[] held = stamps.get(i).value();
      Stamp stamp = stored.value() == null ? null : stampOf(stored.value(), held);
      if (held == null || stamp == null || !stamp.holds()) {
        judged.add(new Stored(null, stored.ttl() == null ? null : -2L, null));
        continue;
      }
      judged.add(new Stored(stored.value(), stored.ttl(), stored.watch(), stamp));
      if (stamp.isFading()) {
        Futures.detach(restamp(keys.get(i), held, stamp, 0));
      }
    }
    return judged;
  }

  /** Null unless it is that value's, or with null that of "no such row". */
  private @Nullable Stamp stampOf(byte @Nullable [] value, byte @Nullable [] held) {
    return held != null
            && held.length > SUM_BYTES
            && Arrays.equals(sumOf(value), 0, SUM_BYTES, held, 0, SUM_BYTES)
        ? stampIn(held)
        : null;
  }

  private @Nullable Stamp stampIn(byte @Nullable [] held) {
    return held == null || held.length <= SUM_BYTES
        ? null
        : prover.read(Arrays.copyOfRange(held, SUM_BYTES, held.length));
  }

  private static byte[] sumOf(byte @Nullable [] value) {
    if (value == null) {
      return NO_ROW;
    }
    CRC32C sum = new CRC32C();
    sum.update(value);
    return HexFormat.of().toHexDigits((int) sum.getValue()).getBytes(UTF_8);
  }

  private static byte[] joined(byte[] sum, Stamp stamp) {
    byte[] bytes = stamp.bytes();
    return ByteBuffer.allocate(SUM_BYTES + bytes.length).put(sum, 0, SUM_BYTES).put(bytes).array();
  }

  private CompletableFuture<Long> restamp(String key, byte[] held, Stamp stamp, long ttl) {
    return Script.RESTAMP
        .run(link, new byte[][] {name(key), stampName(key)}, held, joined(held, stamp), ttl)
        .thenApply(reply -> reply.number(0));
  }

  /** What Redis has under these names, once the stamps among it can be judged. */
  private CompletableFuture<List<Stored>> fetch(byte[]... names) {
    byte[][] all = Arrays.copyOf(names, names.length + 1);
    all[names.length] = prover.versionKey();
    return ValueReads.plain(link, all, i -> false)
        .future()
        .thenCompose(
            found -> prover.catchUp(found.get(names.length).value()).thenApply(current -> found));
  }

  @Override
  public CompletableFuture<Claim> look(String key, Due due) {
    return checked(key, due, wanted -> super.look(key, wanted), MAX_CLAIMS);
  }

  @Override
  public CompletableFuture<Claim> claim(String key, Due due) {
    return checked(key, due, wanted -> super.claim(key, wanted), MAX_CLAIMS);
  }

  /** If it finds a value that does not hold, it asks again to replace that one. */
  private CompletableFuture<Claim> checked(
      String key, Due due, Function<Due, CompletableFuture<Claim>> ask, int claims) {
    if (claims == 0) {
      return completedFuture(new Claim.Locked());
    }
    return ask.apply(due)
        .thenCompose(
            claim -> {
              if (!(claim instanceof Claim.Present || claim instanceof Claim.Absent)) {
                return completedFuture(claim);
              }
              return stamped(key, claim, due.role() == Due.Role.REBUILDER)
                  .thenCompose(
                      holding ->
                          holding.isPresent()
                              ? completedFuture(holding.get())
                              : checked(
                                  key,
                                  new Due(due.role(), due.lead(), expiryOf(claim), due.overtakes()),
                                  ask,
                                  claims - 1));
            });
  }

  private static long expiryOf(Claim found) {
    return found instanceof Claim.Present present
        ? present.expiresAt()
        : ((Claim.Absent) found).expiresAt();
  }

  /** Empty unless its stamp holds. */
  private CompletableFuture<Optional<Claim>> stamped(String key, Claim found, boolean lacksBytes) {
    return (lacksBytes ? fetch(stampName(key), name(key)) : fetch(stampName(key)))
        .thenApply(
            held -> {
              byte[] value =
                  lacksBytes
                      ? held.get(1).value()
                      : found instanceof Claim.Present present ? present.value() : null;
              return Optional.ofNullable(stampOf(value, held.get(0).value()))
                  .filter(Stamp::holds)
                  .map(
                      stamp ->
                          found instanceof Claim.Present present
                              ? new Claim.Present(
                                  present.value(), present.ttl(), present.expiresAt(), stamp)
                              : new Claim.Absent(
                                  ((Claim.Absent) found).ttl(), expiryOf(found), stamp));
            });
  }

  /** A value that is stored answers the reads that began during its load, so it must hold now. */
  @Override
  public CompletableFuture<Written> write(
      Claim.Acquired lock, @Nullable LoadedValue value, Stamp stamp) {
    return fetch()
        .handle((current, error) -> error == null && stamp.holds())
        .thenCompose(
            holds ->
                holds
                    ? writeWith(
                        lock, value, joined(sumOf(value == null ? null : value.bytes()), stamp))
                    : release(lock, null).thenApply(released -> REFUSED));
  }

  /** While loads fail the feed is likely to be down too, so it only has to be unrefuted. */
  @Override
  public CompletableFuture<Optional<byte[]>> stale(String key, boolean onlyIfFailing) {
    return super.stale(key, onlyIfFailing)
        .thenCombine(
            fetch(stampName(key)),
            (found, held) ->
                found.filter(
                    value -> {
                      Stamp stamp = stampOf(value, held.get(0).value());
                      return stamp != null && !stamp.isRefuted();
                    }));
  }

  /** Nothing says which rows a value that is put has come from, so the next read loads it. */
  @Override
  public CompletableFuture<Boolean> put(String key, LoadedValue value) {
    return invalidate(key, 0).thenApply(removed -> removed != Removed.FOREIGN);
  }

  @Override
  public CompletableFuture<Optional<Stamped>> findStamped(String key) {
    return ttlOf(key)
        .thenCombine(
            fetch(stampName(key)),
            (ttl, found) -> {
              byte[] held = found.get(0).value();
              Stamp stamp = ttl <= 0 ? null : stampIn(held);
              return held == null || stamp == null
                  ? Optional.empty()
                  : Optional.of(new Stamped(key, ttl, stamp, held));
            });
  }

  @Override
  public CompletableFuture<Long> renewStamped(Stamped value) {
    return restamp(
        value.key(),
        value.held(),
        value.stamp(),
        definition().drawnLifetime().drawTtl(ThreadLocalRandom.current()));
  }

  @Override
  public CompletableFuture<Double> room() {
    return RedisState.of(link).thenApply(RedisState::room);
  }

  @Override
  byte[][] namesWithMark(String key) {
    byte[][] names = Arrays.copyOf(names(key), 5);
    names[4] = stampName(key);
    return names;
  }

  private byte[] stampName(String key) {
    String redisKey = definition().keys().prefix() + key;
    return namespace
        .stampKey(link.hashTags() ? KeyNames.tagged(redisKey) : redisKey)
        .getBytes(UTF_8);
  }
}
