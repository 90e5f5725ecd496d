package dev.keepwarm.feed;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.index.ReadIndex;
import dev.keepwarm.feed.reads.FakeCatalogue;
import dev.keepwarm.testing.ManualScheduler;
import io.lettuce.core.RedisException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** A cache that notes what is done to it, with one reader's record in place of Redis. */
final class FakeFollower implements Follower, ReadIndex {
  final List<String> done = new ArrayList<>();
  final List<FeedProof> proofs = new ArrayList<>();
  String sql = "select name from brand where id = ?::bigint";
  String continuity = "";
  long repeatMs;
  long keysCleared;
  long loadMs;
  boolean down;
  Coverage claimed;
  private final ManualScheduler clock;

  FakeFollower(ManualScheduler clock) {
    this.clock = clock;
  }

  private <T> CompletableFuture<T> redis(Supplier<T> step) {
    return down ? failedFuture(new RedisException("down")) : clock.remote(2, step);
  }

  FeedProof proof() {
    return proofs.get(proofs.size() - 1);
  }

  @Override
  public String name() {
    return "cache";
  }

  @Override
  public String version() {
    return "";
  }

  @Override
  public Following following() {
    return new Following(
        KeyRules.under(""),
        FakeCatalogue.query(sql),
        true,
        List.of(),
        true,
        new Following.Speller() {
          @Override
          public boolean canSpell(String type) {
            return true;
          }

          @Override
          public List<String> spellings(String text, String type) {
            return List.of();
          }
        });
  }

  @Override
  public ReadIndex index() {
    return this;
  }

  @Override
  public long proofMs() {
    return 1_000;
  }

  @Override
  public long repeatMs() {
    return repeatMs;
  }

  @Override
  public long loadMs() {
    return loadMs;
  }

  @Override
  public boolean hasRival() {
    return false;
  }

  @Override
  public CompletableFuture<RedisState> redisState(long notBefore) {
    return completedFuture(new RedisState(continuity, 0, 0));
  }

  @Override
  public CompletableFuture<?> invalidate(Collection<String> keys) {
    return redis(() -> done.addAll(keys));
  }

  @Override
  public CompletableFuture<Long> invalidateTags(Collection<String> tags) {
    throw new AssertionError("it has no tags");
  }

  @Override
  public CompletableFuture<Long> clear(boolean gently) {
    return redis(() -> done.add(gently ? "all gently" : "all")).thenApply(added -> keysCleared);
  }

  @Override
  public CompletableFuture<Long> clearTagged(boolean gently) {
    throw new AssertionError("it has no tags");
  }

  @Override
  public CompletableFuture<?> post(FeedProof proof) {
    return completedFuture(proofs.add(proof));
  }

  @Override
  public CompletableFuture<Long> reached(String server) {
    return completedFuture(claimed == null ? -1 : claimed.to());
  }

  @Override
  public CompletableFuture<Standing> claim(Coverage coverage) {
    boolean extend = claimed != null && claimed.stamp().equals(coverage.stamp());
    claimed = coverage;
    return completedFuture(
        new Standing(
            extend ? Verdict.EXTENDED : Verdict.BEGUN,
            extend ? coverage.epoch() : coverage.next(),
            false,
            0));
  }

  @Override
  public CompletableFuture<Page> find(List<String> tokens) {
    return redis(() -> new Page(tokens.size(), List.of()));
  }

  @Override
  public CompletableFuture<?> drop(List<Listed> listed) {
    return completedFuture(true);
  }

  @Override
  public CompletableFuture<Optional<Opening>> open(boolean logging) {
    throw new AssertionError("a reader loads nothing");
  }

  @Override
  public CompletableFuture<Boolean> list(String key, Set<String> tokens, Opening opening) {
    throw new AssertionError("a reader loads nothing");
  }

  @Override
  public CompletableFuture<?> listUnderAnyChange(String key, long crowded) {
    throw new AssertionError("a reader loads nothing");
  }
}
