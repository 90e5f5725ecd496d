package dev.keepwarm.worker.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.Authors;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** One cache's keys, on a manual clock. Every reply is there at once. */
final class FakeKeyspace implements Keyspace {
  record Value(byte[] bytes, long expiresAt, boolean own) {}

  private final Map<String, Value> values = new TreeMap<>();
  private final Map<String, Long> usedAt = new HashMap<>();
  private final Set<String> hidden = new HashSet<>();
  private final Scheduler clock;
  private byte[] notes;

  FakeKeyspace(Scheduler clock) {
    this.clock = clock;
  }

  Value get(String key) {
    return values.computeIfPresent(
        key, (same, value) -> value.expiresAt() > clock.millis() ? value : null);
  }

  /** As {@code GET}, which counts as a use. */
  Value read(String key) {
    usedAt.put(key, clock.millis());
    return get(key);
  }

  /** A probe has its lock. */
  boolean isHidden(String key) {
    return hidden.contains(key);
  }

  void set(String key, byte[] bytes, long ttlMs, boolean own) {
    usedAt.put(key, clock.millis());
    values.put(key, new Value(bytes, clock.millis() + ttlMs, own));
  }

  void delete(String key) {
    values.remove(key);
  }

  @Override
  public CompletableFuture<Authors.Held> peek(String key, Authors.Reading reading) {
    Value value = get(key);
    boolean read =
        value != null
            && (reading == Authors.Reading.ANY_VALUE
                || (reading == Authors.Reading.SERVICES_VALUE && !value.own()));
    return completedFuture(
        new Authors.Held(
            clock.millis(),
            value == null ? -2 : value.expiresAt(),
            value != null && value.own(),
            false,
            read
                ? Arrays.copyOf(value.bytes(), Math.min(value.bytes().length, Authors.MAX_BYTES))
                : new byte[0],
            value != null && reading == Authors.Reading.USE ? usedAt.get(key) / 1_000 * 1_000 : 0));
  }

  @Override
  public CompletableFuture<Long> hide(String key, long hiddenMs, long lifeMs) {
    Value value = get(key);
    if (!drop(key).join()) {
      return completedFuture(0L);
    }
    hidden.add(key);
    long expiresAt = Math.min(value.expiresAt(), clock.millis() + lifeMs);
    CompletableFuture<Long> back = new CompletableFuture<>();
    clock.after(
        Duration.ofMillis(hiddenMs),
        () -> {
          hidden.remove(key);
          back.complete(
              values.putIfAbsent(key, new Value(value.bytes(), expiresAt, true)) == null
                  ? expiresAt
                  : 0);
        });
    return back;
  }

  @Override
  public CompletableFuture<Boolean> drop(String key) {
    return completedFuture(get(key) != null && get(key).own() && values.remove(key) != null);
  }

  @Override
  public CompletableFuture<?> dropAll() {
    return completedFuture(values.values().removeIf(Value::own));
  }

  @Override
  public CompletableFuture<List<String>> someKeys(int count) {
    return completedFuture(
        List.copyOf(values.keySet()).stream()
            .filter(key -> get(key) != null)
            .limit(count)
            .toList());
  }

  @Override
  public CompletableFuture<Optional<Notes>> readNotes() {
    return completedFuture(Optional.ofNullable(Json.readOrNull(notes, Notes.class)));
  }

  @Override
  public CompletableFuture<?> postNotes(Notes latest) {
    notes = Json.write(latest);
    return completedFuture(true);
  }

  @Override
  public CompletableFuture<Optional<Runnable>> lock(String key) {
    return completedFuture(Optional.of(() -> {}));
  }

  @Override
  public CompletableFuture<Duration> pace() {
    return completedFuture(Duration.ZERO);
  }
}
