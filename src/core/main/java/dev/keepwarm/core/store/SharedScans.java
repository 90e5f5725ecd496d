package dev.keepwarm.core.store;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Caches that are cleared at the same moment, as by one change or one gap, share their scan. */
final class SharedScans {
  /** Not a scheduler's, which once closed would leave a scan without an end. */
  private static final Executor GATHERED =
      CompletableFuture.delayedExecutor(10, MILLISECONDS, Runnable::run);

  private final RedisLink link;

  private final List<KeyScan.Visitor> waiting = new ArrayList<>();

  SharedScans(RedisLink link) {
    this.link = link;
  }

  synchronized void add(KeyScan.Visitor visitor) {
    waiting.add(visitor);
    if (waiting.size() == 1) {
      GATHERED.execute(() -> new KeyScan(link, take()).all());
    }
  }

  private synchronized List<KeyScan.Visitor> take() {
    List<KeyScan.Visitor> all = List.copyOf(waiting);
    waiting.clear();
    return all;
  }
}
