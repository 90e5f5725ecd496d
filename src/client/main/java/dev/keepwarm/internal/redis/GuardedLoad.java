package dev.keepwarm.internal.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.internal.Text;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Load, then write or fail, under locks and a timeout: the step readers and rebuilders share. */
public final class GuardedLoad {

  /** One call to an origin. A key left out of the answer has no row. */
  public interface Source {
    Map<String, byte[]> load(List<String> keys) throws Exception;
  }

  /** For how many milliseconds readers should leave a key alone after its load has failed. */
  public interface Backoff {
    long after(String key, Throwable cause);
  }

  private final CacheStore store;
  private final List<Lease> leases;
  private final Backoff backoff;
  private final Thread thread = Thread.currentThread();
  private final long startedAt = System.nanoTime();
  private boolean returned;
  private @Nullable TimeoutException timedOut;

  private GuardedLoad(CacheStore store, List<Lease> leases, Backoff backoff) {
    this.store = store;
    this.leases = leases;
    this.backoff = backoff;
  }

  /**
   * Calls the source on this thread and ends every lease. At the load timeout the leases fail and
   * the thread is interrupted, but this returns only when the source does.
   *
   * @return why the call failed as a whole, or null if the origin answered
   */
  public static @Nullable Throwable run(
      CacheStore store, List<Lease> leases, Source source, Backoff backoff) {
    return new GuardedLoad(store, leases, backoff).run(source);
  }

  private @Nullable Throwable run(Source source) {
    ScheduledFuture<?> watchdog =
        store.timer.schedule(this::timeOut, store.settings().loadTimeout().toNanos(), NANOSECONDS);
    Map<String, byte[]> values = Map.of();
    Throwable failure = null;
    try {
      values = source.load(leases.stream().map(Lease::key).toList());
    } catch (Throwable e) {
      failure = e;
    }
    watchdog.cancel(false);
    synchronized (this) {
      returned = true;
      if (timedOut != null) {
        Thread.interrupted();
        return timedOut;
      }
    }
    if (failure == null) {
      write(values);
    } else if (failure instanceof InterruptedException || thread.isInterrupted()) {
      leases.forEach(lease -> lease.release(new Loaded.Interrupted()));
      thread.interrupt();
    } else {
      fail(leases, failure);
    }
    return failure;
  }

  private void write(Map<String, byte[]> values) {
    long loadMs = elapsedMs();
    for (Lease lease : leases) {
      byte[] value = values.get(lease.key());
      try {
        if (value != null) {
          store.checkSize(value);
        }
        lease.write(value, startedAt, loadMs);
      } catch (IllegalArgumentException e) {
        fail(List.of(lease), e);
      }
    }
  }

  private synchronized void timeOut() {
    if (!returned) {
      timedOut =
          new TimeoutException(
              "the load took longer than " + Text.of(store.settings().loadTimeout()));
      fail(leases, timedOut);
      thread.interrupt();
    }
  }

  private void fail(List<Lease> failed, Throwable cause) {
    failed.forEach(lease -> lease.fail(cause, elapsedMs(), backoff.after(lease.key(), cause)));
  }

  private long elapsedMs() {
    return NANOSECONDS.toMillis(System.nanoTime() - startedAt);
  }
}
