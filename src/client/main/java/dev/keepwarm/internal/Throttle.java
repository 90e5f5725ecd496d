package dev.keepwarm.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.atomic.AtomicLong;

/** Lets a recurring warning through once every 30 seconds. */
public final class Throttle {
  private static final long PERIOD = SECONDS.toNanos(30);

  private final AtomicLong next = new AtomicLong(System.nanoTime());

  public boolean allow() {
    long now = System.nanoTime();
    long due = next.get();
    return now - due >= 0 && next.compareAndSet(due, now + PERIOD);
  }
}
