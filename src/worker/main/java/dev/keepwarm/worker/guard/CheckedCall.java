package dev.keepwarm.worker.guard;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.load.Loaded;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.origin.OriginException;
import dev.keepwarm.worker.records.Problem;
import io.lettuce.core.RedisException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One call to a cache's origin, and the checks of what it brought. {@link #load} blocks; the
 * approvals follow it, on any thread.
 */
public final class CheckedCall {
  /** Who wants a key. */
  public enum Want {
    /** Nobody yet: it is a rebuild. */
    AHEAD,
    /** A reader waits for it. */
    WAITED_FOR,
    /** A reader waits, as it cannot decode the value that is there. */
    UNUSABLE
  }

  /** The next round of a probe, and the expiry of the value that it removes. */
  public record Probe(EchoProbe.Round round, long expiresAt) {}

  /** The value that a rebuild found, and its answer. */
  private record Replaced(long expiresAt, boolean own, LoadedValue answer, boolean same) {}

  private final CacheGuard guard;
  private final CacheConfig cache;
  private final Clock clock;
  private final EchoProbe.@Nullable Round round;
  private final Map<String, Replaced> replaced = new ConcurrentHashMap<>();

  private int calls;
  private volatile boolean askingOrigin;
  private volatile long beganAt;
  private volatile long endedAt;
  private volatile Set<String> unproven = Set.of();
  private volatile EchoProbe.@Nullable Round nextRound;

  CheckedCall(CacheGuard guard, EchoProbe.@Nullable Round round) {
    this.guard = guard;
    this.round = round;
    cache = guard.cache;
    clock = guard.clock;
  }

  /** Asks the origin, as often as it takes to be sure of the keys that it leaves out. */
  public Map<String, LoadedValue> load(List<String> keys, LoadMemory.Reservation room)
      throws Exception {
    return load(keys, guard.fetcher.source(), room);
  }

  /** The same, through this source of the cache's. */
  public Map<String, LoadedValue> load(
      List<String> keys, Origin.BoundedSource source, LoadMemory.Reservation room)
      throws Exception {
    if (cache.isRebuiltByItsService()) {
      return call(keys, source, room);
    }
    WholeBatches.Call origin = asked -> call(asked, source, room);
    boolean refilled =
        round != null
            && round.number() > 1
            && isFilledAfter(round.pause(guard.random), keys.get(0));
    beganAt = clock.nanos();
    Map<String, LoadedValue> values = guard.batches.load(keys, origin);
    endedAt = clock.nanos();
    if (round != null) {
      LoadedValue answer = values.get(keys.get(0));
      nextRound =
          guard.echo.after(
              round,
              new EchoProbe.Sighting(
                  refilled,
                  isFilledAfter(Duration.ZERO, keys.get(0)),
                  endedAt - beganAt,
                  answer == null ? null : Integer.valueOf(contentHash(answer))));
      guard.review();
    }
    if (!values.isEmpty()) {
      guard.absence.found(values.keySet(), beganAt);
    } else {
      unproven =
          guard.absence.unproven(
              keys, guard.othersFindNoRows(), witness -> !origin.load(List.of(witness)).isEmpty());
    }
    return values;
  }

  private Map<String, LoadedValue> call(
      List<String> keys, Origin.BoundedSource source, LoadMemory.Reservation room)
      throws Exception {
    if (calls++ > 0) {
      NANOSECONDS.sleep(Futures.join(guard.keyspace.pace()).toNanos());
      guard.furtherCalls.increment();
    }
    askingOrigin = true;
    Map<String, LoadedValue> values = source.load(keys, room);
    askingOrigin = false;
    return values;
  }

  /** Whether a failure of {@link #load} is Redis's, and so says nothing of the origin. */
  public boolean isRedisFailure(@Nullable Throwable failure) {
    return failure instanceof RedisException && !askingOrigin;
  }

  private boolean isFilledAfter(Duration pause, String key) throws InterruptedException {
    NANOSECONDS.sleep(Math.min(pause.toNanos(), cache.origin().timeout().toNanos() / 4));
    return Futures.join(guard.keyspace.peek(key, Authors.Reading.NONE)).exists();
  }

  /**
   * Completes with what to write. It fails with a {@link LeftToExpireException}, or with why the
   * load counts as failed.
   *
   * @param missing whether the key is known to have had no value when it was locked
   */
  public CompletableFuture<@Nullable LoadedValue> approve(
      String key, @Nullable LoadedValue value, boolean missing, Want want) {
    if (cache.isRebuiltByItsService()) {
      return CompletableFuture.<@Nullable LoadedValue>completedFuture(value);
    }
    Form form = value == null || !cache.definition().stores(value) ? null : Form.of(value.bytes());
    boolean checksForm = form != null && cache.get(WorkerSettings.FORM_CHECK);
    Authors.Reading reading =
        form == null
            ? Authors.Reading.NONE
            : checksForm && !guard.likeness.isFamiliar(form)
                ? Authors.Reading.ANY_VALUE
                : Authors.Reading.SERVICES_VALUE;
    CompletableFuture<Authors.Held> old =
        missing || !cache.marksItsValues()
            ? completedFuture(Authors.Held.NOTHING)
            : guard.keyspace.peek(key, reading);
    return CompletableFuture.allOf(old, guard.service.refresh())
        .thenCompose(
            known ->
                checksForm && !old.join().exists()
                    ? guard.lookAround().thenApply(done -> true)
                    : completedFuture(true))
        .<@Nullable LoadedValue>thenCompose(
            known -> {
              Exception refusal = judge(key, value, form, old.join(), want);
              return refusal != null
                  ? failedFuture(refusal)
                  : CompletableFuture.<@Nullable LoadedValue>completedFuture(
                      value == null ? null : toStore(value));
            });
  }

  private LoadedValue toStore(LoadedValue value) {
    // A loader's own TTL is taken when it returns. An origin's counts from the request.
    LoadedValue aged = value.olderBy(clock.millisSince(cache.fetch().isCode() ? endedAt : beganAt));
    return guard.readers.haveShorterStaleWindow() ? aged.asFirm() : aged;
  }

  private @Nullable Exception judge(
      String key, @Nullable LoadedValue value, @Nullable Form form, Authors.Held old, Want want) {
    String reason =
        unproven.contains(key)
            ? "the origin has no row for it, and has not shown that it finds any"
            : null;
    if (value != null && form != null) {
      Form oldForm = old.isServices() ? Form.of(old) : null;
      // Bytes in no format that a reader cannot use either are garbage, and no sign of a service.
      if (want == Want.UNUSABLE && oldForm != null && oldForm.isLoose()) {
        oldForm = null;
      }
      if (oldForm != null) {
        guard.service.wrote(key, old, oldForm);
      }
      if (old.expiresAt() > 0) {
        replaced.put(
            key,
            new Replaced(
                old.expiresAt(), old.own(), value, Arrays.equals(old.start(), value.bytes())));
      }
      if (cache.get(WorkerSettings.FORM_CHECK)) {
        if (old.own() && old.start().length > 0) {
          guard.likeness.learn(key, Form.of(old));
        }
        if (guard.service.nowWritesLike(form)) {
          guard.likeness.learn(key, form);
        }
        String unlike = guard.likeness.judge(key, form, value.bytes(), old.own());
        Difference difference =
            unlike != null ? null : guard.forms.judge(key, old, oldForm, form, want != Want.AHEAD);
        if (unlike != null || !guard.findings().isEmpty()) {
          guard.review();
        }
        if (unlike != null) {
          return OriginException.ofKey(unlike);
        }
        reason = difference == null ? null : difference.text();
      }
    }
    Problem hold = guard.hold();
    if (hold != null && round == null) {
      return OriginException.ofKey(hold.cause());
    }
    if (reason == null && form != null && want == Want.AHEAD && guard.service.mustShowItsTtl(old)) {
      reason = "the fleet has yet to see which TTL the service gives its values";
    }
    if (want == Want.AHEAD && guard.readers.labelTheirValues()) {
      reason = "its readers give values tags or TTLs of their own, and the workers do not";
    }
    if (reason == null) {
      if (form != null) {
        guard.likeness.learn(key, form);
      }
      return null;
    }
    replaced.remove(key);
    guard.left.increment();
    return want == Want.AHEAD
        ? new LeftToExpireException(reason, Math.max(0, old.expiresAt() - old.at()))
        : OriginException.ofKey("it is not stored, as " + reason);
  }

  /** Two servers of one origin may order a value's fields differently. */
  private static int contentHash(LoadedValue value) {
    JsonNode json = Json.readOrNull(value.bytes(), JsonNode.class);
    return json == null ? Arrays.hashCode(value.bytes()) : json.hashCode();
  }

  /** The probe that should follow this key's outcome; null if none should. */
  public @Nullable Probe probeAfter(String key, double rate, Loaded outcome) {
    CacheStore.Written written =
        outcome instanceof Loaded.Answered answered ? answered.written() : null;
    if (round != null) {
      EchoProbe.Round next = nextRound;
      return next == null || written == null || written.expiresAt() <= 0
          ? null
          : new Probe(next, written.expiresAt());
    }
    Replaced old = replaced.get(key);
    boolean stored = written != null && written.stored() && written.expiresAt() > 0;
    if (old == null
        || !cache.fetch().mayReadTheCache()
        || !guard.service.isSeen()
        || !(stored || guard.echo.isProven())) {
      return null;
    }
    boolean same = stored ? !requireNonNull(written).differs() : old.same();
    EchoProbe.Round first =
        guard.echo.after(
            key,
            rate,
            same ? () -> contentHash(old.answer()) : null,
            old.own() && !same,
            endedAt - beganAt);
    if (first == null) {
      return null;
    }
    guard.probes.increment();
    return new Probe(first, stored ? requireNonNull(written).expiresAt() : old.expiresAt());
  }
}
