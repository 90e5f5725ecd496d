package dev.keepwarm.worker.watch;

import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.policy.Demand;
import java.util.stream.LongStream;

/**
 * What successive sweeps have shown of one key, and how many reads that amounts to.
 *
 * <p>Redis counts a write as a use, and does not say which of the two it was. A read is
 * <em>proven</em> when the key has the same expiry as at the last sweep, and was used since. Two
 * other signs are likely reads: a use that is later than the value can have been written, and a
 * value that was written after the last one had expired, as a service does on a miss. Those are
 * reported only while the key has a proven read. So no pattern of writes alone reports anything,
 * and the fleet's own, which come before the old value expires, are no sign at all.
 */
final class KeyUse {
  /**
   * What a cache's keys have in common. The decay is Redis's {@code lfu-decay-time}, or zero if it
   * is unknown.
   */
  record Rules(Demand demand, int lfuDecayMinutes) {}

  /** Redis dates a use by a clock that it sets ten times a second, and later if it is busy. */
  static final long CLOCK_SLACK_MS = 250;

  static final long UNSEEN = -1;

  private static final int NEW_KEYS_COUNTER = 5;
  private static final double MIN_GAP_MS = 250;

  private long seenAt;
  private long expiresAt;

  /** The latest second in which it can have been used, or its LFU counter. */
  private long mark;

  private long provenAt;

  /** Reads that have not been reported. */
  private float held;

  /** The usual time since its last read, which estimates the time between reads. */
  private float gapMs;

  private long readAt;

  /** The usual reads between two sweeps. */
  private float perSweep;

  /** What its value had left when a sweep first found it. */
  float leftAtFirst;

  /** Whether it has been reported for its write alone, and has not been seen read since. */
  volatile boolean isAdopted;

  /**
   * Whether its value was written while it had none, as on a miss. The last whole pass began then.
   * Ask before {@link #see}.
   */
  boolean fillsAGap(Lifetime lifetime, long lastPassAt, UsagePage.Key key) {
    return key.expiresAt() > expiresAt
        && (seenAt == 0
            || seenAt < lastPassAt
            || key.expiresAt() - lifetime.longest() >= expiresAt);
  }

  /**
   * When it was last seen, if it has another value now; otherwise zero. A key that is new is {@link
   * #UNSEEN}.
   */
  long replacedSince(UsagePage.Key key) {
    return seenAt == 0 ? UNSEEN : key.expiresAt() > expiresAt ? seenAt : 0;
  }

  /**
   * Takes one sweep's figures, and returns how many reads to report. While Redis is saving it
   * records no use, so a key is taken to be read as usual.
   */
  int see(Rules rules, long now, boolean lfu, boolean saving, UsagePage.Key key) {
    Lifetime lifetime = rules.demand().lifetime();
    long memory = rules.demand().memory();
    boolean first = now - seenAt > memory;
    if (first) {
      seenAt = now - lifetime.ttl() / CacheConfig.SWEEPS_PER_TTL;
      expiresAt = 0;
      readAt = now - lifetime.ttl();
      gapMs = (float) lifetime.ttl();
      perSweep = 0;
    }
    boolean sameValue = key.expiresAt() == expiresAt;
    double reads = 0;
    float gapBefore = gapMs;
    // An expiry that has moved forward is a cut, such as a grace, which counts as a use too.
    if (key.expiresAt() >= expiresAt) {
      reads =
          lfu ? byCounter(rules, now, key, sameValue) : byIdleTime(lifetime, now, key, sameValue);
    }
    mark =
        lfu
            ? key.usage()
            : sameValue && reads == 0
                ? Math.min(mark, now / 1_000 - key.usage())
                : now / 1_000 - key.usage();
    if (sameValue && reads > 0) {
      provenAt = now;
    }
    if (saving && reads < perSweep) {
      reads = perSweep;
      provenAt = Math.min(now, provenAt + now - seenAt);
      readAt = Math.min(now, readAt + now - seenAt);
      gapMs = gapBefore;
    } else {
      perSweep += (float) (reads - perSweep) / 2;
    }
    boolean missed = !sameValue && key.expiresAt() - lifetime.longest() >= expiresAt;
    held =
        (float)
            (held * Math.exp((double) (seenAt - now) / (double) memory) + reads + (missed ? 1 : 0));
    seenAt = now;
    expiresAt = key.expiresAt();
    if ((reads == 0 && !missed) || now - provenAt > memory) {
      return 0;
    }
    int whole = (int) Math.min(Limits.MAX_COUNT, held);
    held -= (float) whole;
    return whole;
  }

  private double byIdleTime(Lifetime lifetime, long now, UsagePage.Key key, boolean sameValue) {
    long earliestSecond = (now - CLOCK_SLACK_MS) / 1_000 - key.usage();
    long since = sameValue ? seenAt : key.expiresAt() - lifetime.staleWindow() - lifetime.ttl();
    boolean read =
        sameValue
            ? earliestSecond > mark && earliestSecond >= (seenAt - CLOCK_SLACK_MS) / 1_000
            : !lifetime.perValue() && earliestSecond * 1_000 > since + CLOCK_SLACK_MS;
    double reads = 0;
    if (read) {
      readAt = Math.min(now, (now / 1_000 - key.usage()) * 1_000 + 500);
      // Only the last read shows. Those before it, also of the value that was replaced, are
      // estimated.
      reads = 1 + (double) Math.max(0, readAt - seenAt) / Math.max(MIN_GAP_MS, gapMs);
    }
    if (read || sameValue) {
      gapMs += ((float) (now - readAt) - gapMs) / 3;
    }
    return reads;
  }

  private double byCounter(Rules rules, long now, UsagePage.Key key, boolean sameValue) {
    long minutes = (now - CLOCK_SLACK_MS) / 60_000 - seenAt / 60_000;
    long decay = rules.lfuDecayMinutes() == 0 ? 0 : Math.max(0, minutes) / rules.lfuDecayMinutes();
    long ifUnread = sameValue ? Math.max(0, mark - decay) : NEW_KEYS_COUNTER;
    // With the default lfu-log-factor, each step above a new key's counter takes ten more reads
    // than the one before.
    return LongStream.range(ifUnread, key.usage())
        .map(counter -> 1 + 10 * Math.max(0, counter - NEW_KEYS_COUNTER))
        .sum();
  }
}
