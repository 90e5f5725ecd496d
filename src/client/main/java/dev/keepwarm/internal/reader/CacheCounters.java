package dev.keepwarm.internal.reader;

import java.util.concurrent.atomic.LongAdder;

/** What {@link CacheStats} shows. */
public final class CacheCounters {
  public final LongAdder hits = new LongAdder();
  public final LongAdder nearHits = new LongAdder();
  public final LongAdder misses = new LongAdder();
  public final LongAdder waits = new LongAdder();
  public final LongAdder staleReads = new LongAdder();
  public final LongAdder loads = new LongAdder();
  public final LongAdder loadFailures = new LongAdder();
  public final LongAdder backgroundLoads = new LongAdder();
  public final LongAdder redisErrors = new LongAdder();
  public final LongAdder droppedReports = new LongAdder();
}
