package dev.keepwarm.worker.renewal;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.store.KnownValues;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.WorkerStatus;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides for one cache's due keys between a renewal, a load and neither. Any thread may call it.
 */
public final class CacheRenewal {
  /** An older proof may be from before a failover of Redis. */
  private static final long OLDEST_PROOF_MS = 5_000;

  private static final long PATIENCE_MS = 10_000;
  private static final int UNPROVABLE_IN_A_ROW = 20;

  /** What to do with a due key. */
  public sealed interface Step {}

  /** Nothing is asked of the origin. */
  public record Renew(KnownValues.Known value, long rightAt) implements Step {}

  /** The origin is asked whether it has changed. */
  public record Ask(KnownValues.Known value) implements Step {}

  /** It is loaded, though it could be renewed. */
  public record Audit(KnownValues.Known value) implements Step {}

  /** It is loaded if it is due. With {@code onlyIfHeld}, not if its value is missing. */
  public record Load(boolean onlyIfHeld) implements Step {}

  /** Its proof is late. It is asked for again, for as long as its value lasts. */
  public record Wait() implements Step {}

  /** If it is due, it is left to expire. */
  public record Lapse() implements Step {}

  final CacheConfig cache;
  private final KnownValues values;
  private final Clock clock;
  private final Audits audits;
  private final Counter audited;
  private final long startedAt;
  private final @Nullable String feedVersion;
  private final AtomicInteger unprovable = new AtomicInteger();
  private volatile @Nullable FeedProof proof;
  private volatile @Nullable RedisState redis;
  private volatile @Nullable String failedKey;
  private volatile @Nullable Long provenAt;

  /** Bytes times the life that they were given, decayed by their age. */
  @GuardedBy("this")
  private double byteMs;

  @GuardedBy("this")
  private long byteMsAt;

  CacheRenewal(CacheConfig cache, KnownValues values, Clock clock, MeterRegistry meters) {
    this.cache = cache;
    this.values = values;
    this.clock = clock;
    audits = new Audits(values, cache.lifetime().ttl(), clock);
    audited = meters.counter("keepwarm.renewal.audits", "cache", cache.name());
    startedAt = clock.millis();
    feedVersion =
        cache.isRenewedByFeed() ? cache.feedVersion(cache.followedOrigins().get(0)) : null;
  }

  /**
   * The renewal that is right if the value is the one that the request names, and is of the feed's
   * epoch. Redis tests both as it renews, which saves a look. Null if the key needs {@link
   * #stepFor}.
   */
  public @Nullable Renew presume(RebuildRequest request) {
    FeedProof feed = ifFresh(proof);
    return feed == null
            || failedKey != null
            || request.waiting()
            || request.expiresAt() == 0
            || cache.isTagged()
            || !hasRoomFor(request)
            || !audits.passesNext()
        ? null
        : new Renew(
            new KnownValues.Known(
                request.key(),
                request.expiresAt(),
                0,
                new KnownValues.Note(
                    1, cache.stamp() + feed.epoch(), earliestLoad(request), 0, List.of())),
            feed.at());
  }

  /** A value that is read over {@code renewFor} after its load is loaded again. */
  private long earliestLoad(RebuildRequest request) {
    long idleMs = Math.min(cache.renewForMs(), requireNonNullElse(request.idleMs(), 0L));
    return clock.millis() - idleMs - cache.renewForMs();
  }

  private boolean hasRoomFor(RebuildRequest request) {
    Long idleMs = request.idleMs();
    RedisState state = redis;
    return idleMs == null
        || (state != null
            && state.room() > 0
            && (double) idleMs <= state.room() * (double) cache.renewForMs());
  }

  /** Unless it is {@code allowed}, the cache is as one that is not renewed. */
  public CompletableFuture<Step> stepFor(RebuildRequest request, boolean allowed) {
    return request.waiting() || !allowed
        ? completedFuture(request.idleMs() == null ? new Load(false) : new Lapse())
        : values
            .find(request.key())
            .thenApply(found -> step(request, found.orElse(null)))
            .thenCompose(
                step ->
                    step instanceof Audit audit
                        ? values
                            .isIntact(audit.value())
                            .thenApply(intact -> intact ? step : new Load(request.idleMs() != null))
                        : completedFuture(step));
  }

  /** Empty unless the key's value has a basis, and the bytes that were loaded on it. */
  public CompletableFuture<Optional<KnownValues.Known>> proven(String key) {
    return values
        .find(key)
        .thenCompose(
            found ->
                found.isEmpty() || basisOf(found.get()).isEmpty()
                    ? completedFuture(Optional.empty())
                    : values
                        .isIntact(found.get())
                        .thenApply(intact -> found.filter(same -> intact)));
  }

  private Step step(RebuildRequest request, KnownValues.@Nullable Known value) {
    Long idleMs = request.idleMs();
    FeedProof last = proof;
    FeedProof feed = ifFresh(last);
    boolean hasProof = failedKey == null && (feed != null || !cache.isRenewedByFeed());
    if (idleMs != null
        && feed == null
        && value != null
        && last != null
        && basisOf(value).equals(last.epoch())) {
      return new Wait();
    }
    if (idleMs != null && (!hasProof || !hasRoomFor(request))) {
      return new Lapse();
    }
    if (value == null
        || (value.expiresAt() != request.expiresAt()
            && value.ttl() > cache.lifetime().staleWindow() + request.leadMs())) {
      return new Load(idleMs != null);
    }
    String basis = basisOf(value);
    if (!hasProof || basis.isEmpty() || (feed != null && !basis.equals(feed.epoch()))) {
      return idleMs == null ? new Load(false) : new Lapse();
    }
    if (value.note().at() < earliestLoad(request) || audits.picksNext()) {
      audited.increment();
      return new Audit(value);
    }
    return feed == null ? new Ask(value) : new Renew(value, feed.at());
  }

  private @Nullable FeedProof ifFresh(@Nullable FeedProof last) {
    return last != null
            && last.epoch() != null
            && clock.millis() - last.at() <= Math.min(OLDEST_PROOF_MS, cache.lifetime().ttl() / 2)
        ? last
        : null;
  }

  /** What it was loaded under other settings proves nothing. */
  public String basisOf(KnownValues.Known value) {
    String noted = value.note().basis();
    return noted.startsWith(cache.stamp()) ? noted.substring(cache.stamp().length()) : "";
  }

  /**
   * The value as it is to be stored. One that was loaded with no feed running is no sign of a
   * fault.
   */
  public LoadedValue noted(LoadedValue value, boolean basisHolds, boolean hadFeed) {
    String basis = requireNonNullElse(value.basis(), "");
    unprovable.updateAndGet(
        count ->
            basis.isEmpty() && (hadFeed || !cache.isRenewedByFeed())
                ? Math.min(UNPROVABLE_IN_A_ROW, count + 1)
                : 0);
    return value.basedOn(cache.stamp() + (basisHolds ? basis : ""));
  }

  public CompletableFuture<Optional<KnownValues.Renewed>> renew(
      KnownValues.Known value, long rightAt, boolean inDemand) {
    provenAt = Math.max(rightAt, requireNonNullElse(provenAt, 0L));
    return values
        .renew(value, rightAt)
        .thenApply(
            done -> {
              done.filter(renewed -> !inDemand)
                  .ifPresent(
                      renewed ->
                          held(
                              (double) renewed.bytes()
                                  * (double) (renewed.expiresAt() - value.expiresAt())));
              return done;
            });
  }

  /** Adds to the sum, and returns the mean bytes of about the last TTL. */
  private synchronized long held(double more) {
    long now = clock.millis();
    double span = (double) cache.lifetime().ttl();
    byteMs = byteMs * Math.exp((double) Math.min(0, byteMsAt - now) / span) + more;
    byteMsAt = now;
    return Math.round(byteMs / span);
  }

  /** An audit has stored other bytes than this value's. */
  public void differed(KnownValues.Known value) {
    audits.differed(value, clock.millis());
  }

  void onRedis(@Nullable RedisState state) {
    redis = state;
  }

  void onProofs(Map<String, FeedProof> byVersion) {
    if (feedVersion != null) {
      onProof(byVersion.get(feedVersion));
    }
  }

  void onProof(@Nullable FeedProof posted) {
    proof = posted;
    if (posted != null && posted.epoch() != null) {
      provenAt = posted.at();
    }
  }

  void onFailedAudit(@Nullable String key) {
    failedKey = key;
  }

  /** One thread calls it. */
  void judgeAudits(Consumer<String> failed) {
    FeedProof feed = ifFresh(proof);
    if (!cache.isRenewedByFeed()) {
      audits.judge(Long.MAX_VALUE, basis -> true, failed);
    } else if (feed != null) {
      audits.judge(feed.at(), (cache.stamp() + feed.epoch())::equals, failed);
    }
  }

  WorkerStatus.Renewal status() {
    return new WorkerStatus.Renewal(held(0), provenAt);
  }

  Optional<Problem> problem() {
    String key = failedKey;
    if (key != null) {
      return Optional.of(
          Problem.Kind.AUDIT.of(
              cache.name(),
              "Cache "
                  + cache.name()
                  + " is no longer renewed: the value of key "
                  + Text.quote(key)
                  + " changed, and its proof said that it had not"));
    }
    return Optional.ofNullable(obstacle())
        .map(
            why ->
                Problem.Kind.RENEWAL.of(
                    cache.name(), "Renewal of cache " + cache.name() + " is held back: " + why));
  }

  private @Nullable String obstacle() {
    FeedProof last = proof;
    RedisState state = redis;
    long now = clock.millis();
    if (last != null && last.obstacle() != null) {
      return last.obstacle();
    }
    if (cache.isRenewedByFeed() && now - requireNonNullElse(provenAt, startedAt) > PATIENCE_MS) {
      return "its feed has proven nothing for over " + Text.ofMillis(PATIENCE_MS);
    }
    if (unprovable.get() == UNPROVABLE_IN_A_ROW) {
      return cache.isRenewedByFeed()
          ? "its loads reach another server than the one that its feed follows"
          : "its origin gives no ETag or Last-Modified, or its versionQuery no version or only times that an open transaction could still write";
    }
    return state == null && now - startedAt > PATIENCE_MS
        ? "its Redis does not answer INFO, so its free memory is unknown"
        : null;
  }
}
