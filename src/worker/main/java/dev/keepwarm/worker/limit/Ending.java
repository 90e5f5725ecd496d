package dev.keepwarm.worker.limit;

/** What a call's end says of its origin. */
public enum Ending {
  ANSWERED,
  FAILED,
  TIMED_OUT,
  /** It was cancelled, or failed for a reason of the worker's own. */
  UNTELLING
}
