package dev.keepwarm.core.store;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toSet;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import dev.keepwarm.core.model.Clock;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Repeats this process's recent invalidations on a new master, which may not have had them from the
 * old one. It looks at the masters only while it remembers any.
 */
final class Failovers {
  static final Duration PERIOD = ofMillis(500);

  /** Longer than a master that is cut off goes on taking writes. */
  private static final long MEMORY_MS = 60_000;

  private static final int MAX_REMEMBERED = 50_000;
  private static final int AT_ONCE = 256;
  private static final Logger log = LoggerFactory.getLogger(Failovers.class);

  private record Recent(long at, Supplier<CompletableFuture<?>> again) {}

  private final RedisLink link;
  private final Clock clock;
  private final InFlightLimiter repeats = new InFlightLimiter(AT_ONCE);
  private final AtomicBoolean looking = new AtomicBoolean();

  /** The oldest first. */
  @GuardedBy("this")
  private final Map<String, Recent> recent = new LinkedHashMap<>();

  /** The masters' replication ids, as of the last look that left nothing owed. */
  private volatile @Nullable Set<String> masters;

  private volatile @Nullable Long refusedAt;

  Failovers(RedisLink link, Clock clock) {
    this.link = link;
    this.clock = clock;
  }

  synchronized void remember(String name, Supplier<CompletableFuture<?>> again) {
    recent.remove(name);
    recent.put(name, new Recent(clock.nanos(), again));
    if (recent.size() > MAX_REMEMBERED) {
      recent.remove(recent.keySet().iterator().next());
    }
  }

  private synchronized List<Recent> all() {
    return List.copyOf(recent.values());
  }

  private synchronized boolean isIdle() {
    return recent.isEmpty() && masters != null;
  }

  private synchronized void forgetOld() {
    Iterator<Recent> oldest = recent.values().iterator();
    while (oldest.hasNext() && clock.millisSince(oldest.next().at()) > MEMORY_MS) {
      oldest.remove();
    }
  }

  CompletableFuture<?> look() {
    Long refused = refusedAt;
    if (isIdle()
        || (refused != null && clock.millisSince(refused) < MEMORY_MS)
        || !link.isUp()
        || !looking.compareAndSet(false, true)) {
      return completedFuture(true);
    }
    return completedFuture(link)
        .thenCompose(Failovers::idsOf)
        .thenApply(this::noteRefusal)
        .thenCompose(
            now ->
                repeatUnless(masters == null || now.equals(masters)).thenRun(() -> masters = now))
        .thenRun(this::forgetOld)
        .whenComplete((done, error) -> looking.set(false));
  }

  private Set<String> noteRefusal(Set<String> ids) {
    if (ids.contains("")) {
      if (refusedAt == null) {
        log.warn(
            "Invalidations cannot be repeated after a failover, as Redis's INFO gives no replication id. Grant +info");
      }
      refusedAt = clock.nanos();
    }
    return ids;
  }

  private CompletableFuture<Void> repeatUnless(boolean same) {
    List<Recent> owed = same ? List.of() : all();
    if (!owed.isEmpty()) {
      log.info(
          "Redis has a new master, on which {} recent invalidations are repeated", owed.size());
    }
    return Futures.all(
        owed.stream()
            .map(each -> repeats.run(() -> each.again().get().thenApply(done -> true)))
            .toList());
  }

  private static CompletableFuture<Set<String>> idsOf(RedisLink link) {
    List<CompletableFuture<ServerInfo>> asked =
        Shard.all(link).stream()
            .map(shard -> ServerInfo.of(shard.master(), "replication"))
            .toList();
    return Futures.all(asked)
        .thenApply(
            done ->
                asked.stream()
                    .map(info -> info.join().text("master_replid").orElse(""))
                    .collect(toSet()));
  }
}
