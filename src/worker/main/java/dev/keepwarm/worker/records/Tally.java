package dev.keepwarm.worker.records;

/** What is totalled for each cache over the status page's period. Redis holds their names. */
public enum Tally {
  WAITS_SAVED,
  LOADS_ADDED,
  LOADS_SAVED,
  ORIGIN_CALLS,
  REBUILDS_READ,
  REBUILDS_UNREAD,
  COMPARED,
  CHANGED,
  MISSED_INVALIDATIONS,
  LOADS_SAVED_BY_RENEWAL,
  OBSERVED_WAITS_SAVED,
  OBSERVED_LOADS_ADDED,
  OBSERVED_LOADS_SAVED,
  /** These two are the whole fleet's, and stand under {@link #FLEET}. */
  SWEEP_HITS,
  SWEEP_MISSES;

  /** In place of a cache's name. */
  public static final String FLEET = "";
}
