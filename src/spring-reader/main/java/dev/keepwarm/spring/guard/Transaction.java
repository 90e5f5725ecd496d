package dev.keepwarm.spring.guard;

import static java.time.Duration.ofMinutes;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.model.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.Ordered;
import org.springframework.core.PriorityOrdered;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * What the caches need to know of a thread's transaction: when it began, as it may read rows from
 * then, and what to evict when it ends.
 */
public final class Transaction implements TransactionSynchronization {
  private static final int MAX_EVICTIONS = 100_000;

  /** The age of one whose manager does not say when it began. */
  private static final Duration UNKNOWN_AGE = ofMinutes(1);

  /** Has each of the application's transaction managers say when a transaction begins. */
  public static final class Installer
      implements BeanPostProcessor, PriorityOrdered, TransactionExecutionListener {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      if (bean instanceof AbstractPlatformTransactionManager manager) {
        List<TransactionExecutionListener> all =
            new ArrayList<>(manager.getTransactionExecutionListeners());
        all.add(this);
        manager.setTransactionExecutionListeners(all);
      }
      return bean;
    }

    @Override
    public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
      if (failure == null) {
        var unused = current(Duration.ZERO);
      }
    }

    @Override
    public int getOrder() {
      return Ordered.LOWEST_PRECEDENCE;
    }
  }

  /** It is made if the transaction commits, or else if it does not. */
  private record Eviction(boolean onCommit, Runnable action) {}

  private final long beganAt;
  private final Map<String, Eviction> evictions = new LinkedHashMap<>();
  private boolean ending;

  private Transaction(long beganAt) {
    this.beganAt = beganAt;
  }

  private static @Nullable Transaction current(Duration ageIfNew) {
    return partOf(
        Transaction.class, () -> new Transaction(Clock.SYSTEM.nanos() - ageIfNew.toNanos()));
  }

  /** The part of this class in the thread's transaction, if there is one. A new part joins it. */
  public static <T extends TransactionSynchronization> @Nullable T partOf(
      Class<T> type, Supplier<@Nullable T> ifNone) {
    if (!TransactionSynchronizationManager.isSynchronizationActive()
        || !TransactionSynchronizationManager.isActualTransactionActive()) {
      return null;
    }
    for (TransactionSynchronization each :
        TransactionSynchronizationManager.getSynchronizations()) {
      if (type.isInstance(each)) {
        return type.cast(each);
      }
    }
    T added = ifNone.get();
    if (added != null) {
      TransactionSynchronizationManager.registerSynchronization(added);
    }
    return added;
  }

  /** In {@link Clock#nanos}; null outside a transaction. */
  static @Nullable Long beganAt() {
    Transaction own = current(UNKNOWN_AGE);
    return own == null ? null : Long.valueOf(own.beganAt);
  }

  /** Others can load the old rows again until the commit. The name is a Redis key or a pattern. */
  public static void evictAgainOnCommit(Shelf shelf, String name, Runnable eviction) {
    add(shelf, name, new Eviction(true, eviction));
  }

  /** Its value has been stored at once, and may show what is never committed. */
  static void evictOnRollback(KeyAccess access) {
    if (Commit.isPending()) {
      add(access.shelf(), access.redisKey(), new Eviction(false, () -> access.write(null)));
    }
  }

  /** It has been put a value, which must outlast the commit. */
  static void keep(KeyAccess access) {
    Optional.ofNullable(current(UNKNOWN_AGE))
        .ifPresent(own -> own.evictions.remove(access.redisKey()));
  }

  private static void add(Shelf shelf, String name, Eviction eviction) {
    Transaction own = current(UNKNOWN_AGE);
    if (own == null || own.ending) {
      return;
    }
    if (own.evictions.size() < MAX_EVICTIONS) {
      own.evictions.put(name, eviction);
    } else {
      own.evictions.put(
          eviction.onCommit() + " " + shelf.prefix(),
          new Eviction(eviction.onCommit(), shelf.warm::clear));
    }
  }

  @Override
  public void beforeCompletion() {
    ending = true;
  }

  @Override
  public void afterCompletion(int status) {
    List.copyOf(evictions.values()).stream()
        .filter(each -> status == STATUS_UNKNOWN || each.onCommit() == (status == STATUS_COMMITTED))
        .forEach(
            each ->
                Failures.reported("An eviction at the end of a transaction", each.action()).run());
  }
}
