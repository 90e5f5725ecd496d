package dev.keepwarm.core.store;

import java.util.Locale;

/**
 * Which value a caller wants replaced. A missing or stale one always is.
 *
 * @param lead also one with no more than this many milliseconds of freshness left
 * @param expiresAt also the value or absent marker with this {@code PEXPIRETIME}; zero for none
 * @param overtakes whether the caller has waited for so long that it may share another's lock
 */
public record Due(Role role, long lead, long expiresAt, boolean overtakes) {
  public Due(Role role, long lead, long expiresAt) {
    this(role, lead, expiresAt, false);
  }

  /** Who is asking, which decides whose failures hold them back. */
  public enum Role {
    /** A reader with a loader. */
    LOADER,
    /** A reader that loads several keys at once. Its failure may be any one key's. */
    BULK,
    /** A reader that waits for the fleet. */
    WAITER,
    REBUILDER;

    String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }
}
