package dev.keepwarm.core.model;

/**
 * What an origin may see from the whole fleet.
 *
 * @param maxLoadsPerSecond zero for no limit
 */
public record OriginLimits(
    String origin, int maxConcurrency, double maxLoadsPerSecond, boolean includeReaders) {
  public OriginLimits atMost(int slots) {
    return new OriginLimits(
        origin, Math.min(slots, maxConcurrency), maxLoadsPerSecond, includeReaders);
  }

  /** The least time between two calls' starts. */
  public long gapMicros() {
    return maxLoadsPerSecond > 0 ? (long) Math.ceil(1e6 / maxLoadsPerSecond) : 0;
  }
}
