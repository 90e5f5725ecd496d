package dev.keepwarm.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Namespace;
import dev.keepwarm.internal.OriginLimits;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import io.lettuce.core.RedisException;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One process's door to an origin's fleet-wide limits.
 *
 * <p>A load holds a leased slot in Redis, so a crashed process's share comes back when its leases
 * run out. Starts are spaced evenly at the permitted rate, with no burst. One thread per process
 * asks at a time, and Redis serves the processes in turn, so a busy one cannot starve the rest.
 */
public final class OriginSlots {
  private static final long LEASE_MS = 5_000;
  private static final long MIN_POLL_MS = 2;
  private static final long MAX_POLL_MS = 20;

  /** The origin asked to be left alone for a while. */
  public static final class PausedException extends Exception {
    private static final long serialVersionUID = 1;
    private final long remainingMs;

    PausedException(String origin, long remainingMs) {
      super("origin " + origin + " asked for a pause, which ends in " + Text.ofMillis(remainingMs));
      this.remainingMs = remainingMs;
    }

    public long remainingMs() {
      return remainingMs;
    }
  }

  /** Permission for one call to the origin. */
  public final class Slot implements AutoCloseable {
    private final String token = process + "-" + sequence.incrementAndGet();

    @Override
    public void close() {
      synchronized (held) {
        held.remove(token);
        Futures.detach(link.call(redis -> redis.zrem(keys[0], token.getBytes(UTF_8))));
      }
      freed.release();
    }
  }

  private final RedisLink link;
  private final byte[][] keys;
  private final String process = UUID.randomUUID().toString();
  private final AtomicLong sequence = new AtomicLong();
  private final Set<String> held = new HashSet<>();
  private final ReentrantLock turn = new ReentrantLock(true);
  private final Semaphore freed = new Semaphore(0);
  private volatile long pausedUntil = System.nanoTime();

  public OriginSlots(
      RedisLink link, ScheduledExecutorService timer, Namespace namespace, String origin) {
    this.link = link;
    keys =
        Stream.of("slots", "queue", "seen", "pace")
            .map(part -> namespace.originKey(origin, part).getBytes(UTF_8))
            .toArray(byte[][]::new);
    Threads.every(timer, LEASE_MS / 5, this::renew);
  }

  /**
   * Waits for a slot and for its start time.
   *
   * @param deadline a {@link System#nanoTime}
   * @return null if there was none in time
   * @throws RedisException if Redis cannot be asked
   */
  public @Nullable Slot take(OriginLimits limits, long deadline)
      throws InterruptedException, PausedException {
    if (!turn.tryLock(deadline - System.nanoTime(), NANOSECONDS)) {
      return null;
    }
    try {
      Slot slot = new Slot();
      boolean taken = false;
      try {
        taken = poll(slot, limits, deadline);
        return taken ? slot : null;
      } finally {
        if (!taken) {
          slot.close();
        }
      }
    } finally {
      turn.unlock();
    }
  }

  private boolean poll(Slot slot, OriginLimits limits, long deadline)
      throws InterruptedException, PausedException {
    long gapMicros =
        limits.maxLoadsPerSecond() > 0 ? (long) Math.ceil(1e6 / limits.maxLoadsPerSecond()) : 0;
    for (long pause = MIN_POLL_MS; ; pause = Math.min(pause + 1, MAX_POLL_MS)) {
      long leftMs = NANOSECONDS.toMillis(deadline - System.nanoTime());
      if (leftMs <= 0) {
        return false;
      }
      freed.drainPermits();
      Script.Reply reply =
          Futures.join(
              Script.SLOT_TAKE.run(
                  link,
                  keys,
                  slot.token,
                  process,
                  LEASE_MS,
                  limits.maxConcurrency(),
                  gapMicros,
                  leftMs));
      switch (reply.text(0)) {
        case "paused" -> throw new PausedException(limits.origin(), reply.number(1));
        case "taken" -> {
          synchronized (held) {
            held.add(slot.token);
          }
          TimeUnit.MICROSECONDS.sleep(reply.number(1));
          return true;
        }
        default -> {
          var unused = freed.tryAcquire(pause, MILLISECONDS);
        }
      }
    }
  }

  /** Keeps the whole fleet away from the origin for so long. */
  public CompletableFuture<?> pause(long millis) {
    pausedUntil = System.nanoTime() + MILLISECONDS.toNanos(millis);
    return Script.SLOT_PAUSE.run(link, new byte[][] {keys[3]}, millis);
  }

  /** Whether a pause that this process asked for is still on. */
  public boolean hasPaused() {
    return System.nanoTime() - pausedUntil < 0;
  }

  /** How many slots this process holds. */
  public int held() {
    synchronized (held) {
      return held.size();
    }
  }

  /** Sent under the monitor, so that a renewal can never overtake a slot's release. */
  private void renew() {
    synchronized (held) {
      if (!held.isEmpty()) {
        Object[] arguments = Stream.concat(Stream.of(LEASE_MS), held.stream()).toArray();
        Futures.detach(
            link.call(redis -> Script.SLOT_KEEP.send(redis, new byte[][] {keys[0]}, arguments)));
      }
    }
  }
}
