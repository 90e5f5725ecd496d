package dev.keepwarm.core.store;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * The values of one cache that the fleet has loaded and that nothing has touched since, which alone
 * may be renewed.
 */
public interface KnownValues {
  /**
   * What is noted with a value.
   *
   * @param load tells this load from the key's others
   * @param at when it was loaded, on Redis's clock; zero if that was not noted
   */
  record Note(int v, String basis, long at, long load, List<String> tags) {}

  /** A value that is as its load left it, with its {@code PEXPIRETIME} and {@code PTTL}. */
  record Known(String key, long expiresAt, long ttl, Note note) {}

  /** Its new lifetime, and about how much of Redis's memory it takes. */
  record Renewed(long expiresAt, long ttl, long bytes) {}

  CompletableFuture<Optional<Known>> find(String key);

  /** Whether it still has the bytes that were loaded. A renewal tests that itself. */
  CompletableFuture<Boolean> isIntact(Known value);

  /**
   * Gives it the life of a value that was loaded at this time on Redis's clock. It is empty unless
   * the value still has that expiry, that basis and the bytes that were loaded, and was loaded no
   * earlier than the note says.
   */
  CompletableFuture<Optional<Renewed>> renew(Known value, long rightAt);
}
