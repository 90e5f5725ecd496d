package dev.keepwarm.spring.json;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.spring.guard.Invocation;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.guard.Transaction;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Holds a transaction's puts and evictions back until it has committed. */
final class AfterCommit implements TransactionSynchronization {
  private static final int MAX_HELD = 100_000;

  /** A key, or with null a whole cache. */
  private record Target(Shelf cache, @Nullable String key) {
    void evict() {
      if (key == null) {
        cache.warm.clear();
      } else {
        cache.warm.discard(key);
      }
    }
  }

  private final Map<Target, Runnable> writes = new LinkedHashMap<>();

  /** Holds a write back, and returns false if there is no transaction to wait for. */
  static boolean hold(Shelf cache, @Nullable String key, Runnable write) {
    AfterCommit own = Transaction.partOf(AfterCommit.class, AfterCommit::new);
    if (own == null) {
      return false;
    }
    Target all = new Target(cache, null);
    if (own.writes.size() >= MAX_HELD) {
      own.writes.remove(all);
      own.writes.put(all, all::evict);
    } else {
      own.writes.remove(new Target(cache, key));
      own.writes.put(new Target(cache, key), write);
    }
    return true;
  }

  /**
   * Whether this transaction has changed the key, or is about to say so. It then neither reads
   * Redis nor writes it.
   */
  static boolean hasChanged(Shelf cache, String key) {
    if (TransactionSynchronizationManager.isActualTransactionActive()
        && Invocation.isWithinChangeOf(cache.setup.springName())) {
      return true;
    }
    AfterCommit own = Transaction.partOf(AfterCommit.class, () -> null);
    return own != null
        && (own.writes.containsKey(new Target(cache, key))
            || own.writes.containsKey(new Target(cache, null)));
  }

  /** Tries every write, even after one has failed, and then throws the first failure. */
  @Override
  public void afterCommit() {
    List<Runnable> due = List.copyOf(writes.values());
    writes.clear();
    RuntimeException failure = null;
    for (Runnable write : due) {
      try {
        write.run();
      } catch (RuntimeException e) {
        failure = requireNonNullElse(failure, e);
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  @Override
  public void afterCompletion(int status) {
    if (status == STATUS_COMMITTED) {
      // What other callbacks added after the commit.
      afterCommit();
      return;
    }

    if (status == STATUS_UNKNOWN) {
      writes.keySet().forEach(Target::evict);
    }
  }
}
