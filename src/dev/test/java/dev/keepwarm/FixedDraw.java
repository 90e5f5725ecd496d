package dev.keepwarm;

/**
 * Gives every XFetch draw one value, so that a backstop fires at a known moment and not by chance.
 * It is in this package to reach the client's hidden setter.
 */
public record FixedDraw(double uniform) {
  /**
   * Fires at the moment by which real draws, at this many reads per load, have fired half the time.
   */
  public static FixedDraw median(double readsPerLoad) {
    return new FixedDraw(Math.log(2) / readsPerLoad);
  }

  public Keepwarm.Builder applyTo(Keepwarm.Builder client) {
    return client.uniform(() -> uniform);
  }
}
