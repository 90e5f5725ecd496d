package dev.keepwarm.core.load;

/** A source has nothing that may be cached for a key. That is no failure of the key or origin. */
public class VetoException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public VetoException(String message) {
    super(message, null, false, false);
  }

  /** Whether that is because a host's method threw, which its own caller hears of. */
  public boolean followsAFailure() {
    return false;
  }

  /** Whether that is because a repeat of a caller's load gave another value than the caller's. */
  public boolean foundADifference() {
    return false;
  }
}
