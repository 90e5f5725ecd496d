package dev.keepwarm.spring.stock;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.spring.guard.Commit;
import dev.keepwarm.spring.guard.Continuations;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.guard.Transaction;
import io.lettuce.core.RedisException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One clear of a cache, or of a pattern. The loads in flight are voided, and then the writer
 * deletes what it always did, in its one scan.
 *
 * @param byWriter returns whether it deleted anything
 */
record Clearing(StockCache cache, String pattern, BooleanSupplier byWriter) {
  private static final Logger log = LoggerFactory.getLogger(Clearing.class);
  private static final Throttle WARNINGS = new Throttle();

  boolean run() {
    if (!Continuations.mayBlock()) {
      Continuations.detach(this::run);
      return byWriter.getAsBoolean();
    }
    Commit.freeAll();
    Transaction.evictAgainOnCommit(cache.shelves().get(0), pattern, this::run);
    Shelf home = cache.home;
    boolean whole = home != null && pattern.equals(home.prefix() + "*");
    try {
      if (home != null && whole && home.definition.lifetime().grace() > 0) {
        // The writer would delete the values that are to have a grace.
        home.warm.clear();
        return true;
      }
      boolean deleted = delete();
      cache
          .shelves()
          .get(0)
          .warm
          .repeatAfterFailover(pattern, () -> Continuations.run(this::delete));
      Duration again = cache.shelves().get(0).definition.get(Settings.SECOND_INVALIDATION);
      if (home != null && whole) {
        home.warm.onForeignClear();
      } else if (!again.isZero()) {
        Continuations.after(again, this::delete);
      }
      return deleted;
    } finally {
      cache.shelves().forEach(shelf -> shelf.warm.onForeignWrite(null));
    }
  }

  private boolean delete() {
    voidLoads(cache.shelves().get(0), pattern);
    return byWriter.getAsBoolean();
  }

  static void voidLoads(Shelf shelf, String pattern) {
    try {
      Futures.join(shelf.warm.voidLoads(pattern));
    } catch (RedisException e) {
      warnOfLoads(shelf, e);
    }
  }

  static void warnOfLoads(Shelf shelf, RuntimeException cause) {
    if (WARNINGS.allow(shelf.setup.name())) {
      log.warn(
          "An eviction from cache {} could not void the loads in flight: {}",
          shelf.setup.springName(),
          Text.of(cause));
    }
  }
}
