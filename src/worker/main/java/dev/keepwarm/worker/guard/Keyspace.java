package dev.keepwarm.worker.guard;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.store.Authors;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What one cache's guard asks of Redis. Keys are given without their prefix. */
interface Keyspace {
  /**
   * What the fleet's workers have learnt of the service's values. {@code keys} says which they are,
   * and {@code matched} whether a sweep has found any. One that it wrote at {@code comparedAt} has
   * been compared with an answer, or a probe began then.
   */
  record Notes(String keys, ServiceForms forms, ServiceTtl ttl, boolean matched, long comparedAt) {
    public Notes {
      requireNonNull(keys);
      requireNonNull(forms);
      requireNonNull(ttl);
    }
  }

  CompletableFuture<Authors.Held> peek(String key, Authors.Reading reading);

  /** As {@link Authors#hide}. */
  CompletableFuture<Long> hide(String key, long hiddenMs, long lifeMs);

  CompletableFuture<Boolean> drop(String key);

  /** Removes every value of the fleet's. */
  CompletableFuture<?> dropAll();

  /** Some of the keys that have a value, from a scan of bounded length. */
  CompletableFuture<List<String>> someKeys(int count);

  CompletableFuture<Optional<Notes>> readNotes();

  CompletableFuture<?> postNotes(Notes notes);

  /** Completes with what frees the key's lock, or with nothing if another has it. */
  CompletableFuture<Optional<Runnable>> lock(String key);

  /** Books the start of one more call to the origin, and completes with the time until then. */
  CompletableFuture<Duration> pace();
}
