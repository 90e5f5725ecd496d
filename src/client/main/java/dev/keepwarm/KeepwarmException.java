package dev.keepwarm;

import org.jspecify.annotations.Nullable;

/** A read or a write that Keepwarm could not complete. */
public class KeepwarmException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public KeepwarmException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
