package dev.keepwarm.worker.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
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
    UNUSABLE,
    /** A probe: if the service has written the value, it has only just done so. */
    PROBED;

    boolean isWaitedFor() {
      return this == WAITED_FOR || this == UNUSABLE;
    }
  }

  private final CacheGuard guard;
  private final CacheConfig cache;
  private final Clock clock;

  /** The answers that are to replace values of the fleet's. */
  private final Map<String, LoadedValue> overOwn = new ConcurrentHashMap<>();

  private int calls;
  private volatile boolean askingOrigin;
  private volatile long beganAt;
  private volatile long endedAt;
  private volatile Set<String> unproven = Set.of();

  CheckedCall(CacheGuard guard) {
    this.guard = guard;
    cache = guard.cache;
    clock = guard.clock;
  }

  /**
   * Asks a source of the cache's, as often as it takes to be sure of the keys that it leaves out.
   */
  public Map<String, LoadedValue> load(
      List<String> keys, Origin.BoundedSource source, LoadMemory.Reservation room)
      throws Exception {
    if (cache.isRebuiltByItsService()) {
      return call(keys, source, room);
    }
    WholeBatches.Call origin = asked -> call(asked, source, room);
    Authors.Held before =
        mayEcho() && guard.echo.wantsEvidence() ? useOf(keys.get(0)) : Authors.Held.NOTHING;
    beganAt = clock.nanos();
    Map<String, LoadedValue> values = guard.batches.load(keys, origin);
    endedAt = clock.nanos();
    if (before.usedAt() > 0) {
      guard.echo.called(before, useOf(keys.get(0)), guard.ttlCapMs() / 2);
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

  private boolean mayEcho() {
    return cache.fetch().mayReadTheCache() && guard.service.isSeen();
  }

  private Authors.Held useOf(String key) {
    return Futures.join(guard.keyspace.peek(key, Authors.Reading.USE));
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
        guard.service.compared(Math.min(old.at(), old.expiresAt() - guard.service.ttlCapMs()));
        guard.echo.refilled(key, () -> contentHash(value), want == Want.PROBED);
      } else if (old.own() && mayEcho()) {
        overOwn.put(key, value);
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
            unlike != null ? null : guard.forms.judge(key, old, oldForm, form, want);
        if (unlike != null || difference != null || !guard.findings().isEmpty()) {
          guard.review();
        }
        if (unlike != null) {
          return OriginException.ofKey(unlike);
        }
        reason = difference == null ? null : difference.text();
      }
    }
    Problem hold = guard.hold();
    if (hold != null) {
      return OriginException.ofKey(hold.cause());
    }
    if (reason == null
        && form != null
        && !want.isWaitedFor()
        && guard.service.mustShowItsTtl(old)) {
      reason = "the fleet has yet to see which TTL the service gives its values";
    }
    if (!want.isWaitedFor() && guard.readers.labelTheirValues()) {
      reason = "its readers give values tags or TTLs of their own, and the workers do not";
    }
    if (reason == null) {
      if (form != null) {
        guard.likeness.learn(key, form);
      }
      return null;
    }

    guard.left.increment();
    return !want.isWaitedFor()
        ? new LeftToExpireException(reason, Math.max(0, old.expiresAt() - old.at()))
        : OriginException.ofKey("it is not stored, as " + reason);
  }

  /** Two servers of one origin may order a value's fields differently. */
  private static int contentHash(LoadedValue value) {
    JsonNode json = Json.readOrNull(value.bytes(), JsonNode.class);
    return json == null ? Arrays.hashCode(value.bytes()) : json.hashCode();
  }

  /** Hears what came of a key's write. */
  public void wrote(String key, CacheStore.Written written, Want want) {
    LoadedValue answer = overOwn.get(key);
    if (answer != null
        && written.stored()
        && guard.echo.replacedOwn(
            key, written.differs(), () -> contentHash(answer), want == Want.PROBED)) {
      guard.probes.probe(key);
    }
  }
}
