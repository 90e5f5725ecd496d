package dev.keepwarm.feed.index;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * One cache's index in Redis, and the record of who has followed it up to where.
 *
 * <p>A load takes its lock, opens the log, asks the database for its rows, lists its key unless the
 * log has one of their tokens, and only then loads. A change logs its tokens, and deletes each
 * listed key with its lock. If it comes before the listing, the key is listed under any change. If
 * it comes after, it finds the key.
 *
 * <p>A reader records a new epoch before it clears the cache, locks first. So a load that saw the
 * epoch before that one is voided, or its value is cleared.
 */
public interface ReadIndex {
  /**
   * What a load goes by.
   *
   * @param plan the reader's {@link ReadPlan#stamp}
   * @param server the one whose values the feed can prove
   * @param since the place in the log
   */
  record Opening(String epoch, String plan, String server, String since) {}

  /**
   * The keys that are listed under one token.
   *
   * @param overflowed whether it has more than it can hold, so that any key may be among them
   */
  record Listed(String token, List<String> keys, boolean overflowed, long upTo) {}

  /** What was found for the first so many tokens. */
  record Page(int tokens, List<Listed> found) {}

  /**
   * A reader's claim to have applied every change from one position of the log up to another.
   *
   * @param stamp changes with whatever the values' rightness rests on
   * @param epoch the one that it has joined or begun, and {@code next} a name for a new one
   * @param evicted the keys that Redis has evicted so far, and {@code mended} how many it had when
   *     the cache was last cleared for that
   * @param looked whether it has used the index since its last claim
   */
  record Coverage(
      String stamp,
      String plan,
      String server,
      String epoch,
      String next,
      long from,
      long to,
      long evicted,
      long mended,
      boolean looked) {}

  enum Verdict {
    /** The epoch now reaches that far. */
    EXTENDED,
    /** There was a gap, and the new epoch counts once the cache has been cleared. */
    BEGUN,
    /** A listing that was looked for may have been evicted, so the cache must be cleared. */
    EVICTED,
    /** Another reader has yet to reach the start of this one. */
    EARLY,
    /** Another reader follows it under other definitions. */
    RIVAL
  }

  /**
   * The answer to a claim.
   *
   * @param lossy whether the index may have lost a listing
   * @param crowded the table of which a value has lately read too many rows; zero for none
   */
  record Standing(Verdict verdict, String epoch, boolean lossy, long crowded) {}

  /** Empty if no reader follows the cache. Unless it is {@code logging}, no listing may follow. */
  CompletableFuture<Optional<Opening>> open(boolean logging);

  /** Completes with false, and lists nothing, if a token may have changed since the opening. */
  CompletableFuture<Boolean> list(String key, Set<String> tokens, Opening opening);

  /** {@code crowded} is the table of which it reads too many rows; zero for none. */
  CompletableFuture<?> listUnderAnyChange(String key, long crowded);

  /** Logs some of these tokens, and finds their keys. */
  CompletableFuture<Page> find(List<String> tokens);

  /** Takes these off, once they are invalidated. A key that has been listed again stays. */
  CompletableFuture<?> drop(List<Listed> done);

  /** The position up to which the epoch has got on this server; negative if there is none. */
  CompletableFuture<Long> reached(String server);

  CompletableFuture<Standing> claim(Coverage coverage);
}
