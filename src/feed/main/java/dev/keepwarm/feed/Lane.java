package dev.keepwarm.feed;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Futures;
import dev.keepwarm.feed.index.Effects;
import dev.keepwarm.feed.index.ReadIndex;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Invalidates the keys, tags and tokens of one table in one cache, a few hundred at a time. */
final class Lane {
  private static final int AT_ONCE = 500;

  /** Names from after a heartbeat. */
  private record Owed(Effects effects, Mark since) {}

  private final Follower follower;
  private final Attempts attempts;
  private final Applier applier;
  private final LongConsumer count;

  /** Nothing is added to the first, so a name that comes again is invalidated again. */
  private @Nullable Owed draining;

  private @Nullable Owed next;
  private boolean busy;

  Lane(Follower follower, Applier applier, LongConsumer count) {
    this.follower = follower;
    this.applier = applier;
    attempts = applier.attempts;
    this.count = count;
  }

  synchronized void add(Effects effects, Mark since) {
    queue(effects, since);
    if (!busy) {
      busy = true;
      step();
    }
  }

  private void queue(Effects effects, Mark since) {
    Owed owed =
        next == null
            ? new Owed(new Effects(effects.rule), since)
            : new Owed(next.effects(), since.orEarlier(next.since()));
    owed.effects().addNames(effects);
    next = owed;
    if (owed.effects().isWhole()) {
      applier.clear(owed.effects(), owed.since());
      next = new Owed(new Effects(effects.rule), owed.since());
      next.effects().tags.addAll(owed.effects().tags);
    }
  }

  synchronized Mark appliedUntil(Mark latest) {
    return latest
        .orEarlier(draining == null ? null : draining.since())
        .orEarlier(next == null ? null : next.since());
  }

  private synchronized void step() {
    if (draining == null || !draining.effects().hasNames()) {
      draining = next;
      next = null;
    }
    Owed owed = draining;
    busy = owed != null;
    if (owed == null) {
      return;
    }
    Effects some = new Effects(owed.effects().rule);
    take(owed.effects().keys, some.keys);
    take(owed.effects().tags, some.tags);
    take(owed.effects().tokens, some.tokens);
    Futures.whenDone(
        completedFuture(some).thenCompose(same -> apply(same, owed.since())),
        (done, error) -> {
          if (error == null) {
            attempts.scheduler.after(Duration.ZERO, this::step);
          } else {
            putBack(owed, some);
            attempts.failed(error, this::step);
          }
        });
  }

  private static void take(Set<String> from, Set<String> to) {
    from.stream().limit(AT_ONCE).forEach(to::add);
    to.forEach(from::remove);
  }

  /** Last, so that the keys of one node that is down hold up no others. */
  private synchronized void putBack(Owed owed, Effects failed) {
    queue(owed.effects(), owed.since());
    queue(failed, owed.since());
    draining = null;
  }

  private CompletableFuture<?> apply(Effects some, Mark since) {
    return CompletableFuture.allOf(
        invalidate(some.keys),
        some.tags.isEmpty()
            ? completedFuture(true)
            : follower.invalidateTags(some.tags).thenAccept(count::accept),
        applyTokens(List.copyOf(some.tokens), some, since));
  }

  private CompletableFuture<?> applyTokens(List<String> tokens, Effects some, Mark since) {
    return tokens.isEmpty()
        ? completedFuture(true)
        : applier
            .find(tokens)
            .thenCompose(
                page ->
                    applyListed(page.found(), some, since)
                        .thenCompose(
                            done ->
                                applyTokens(
                                    tokens.subList(page.tokens(), tokens.size()), some, since)));
  }

  private CompletableFuture<?> applyListed(List<ReadIndex.Listed> found, Effects some, Mark since) {
    if (found.stream().anyMatch(ReadIndex.Listed::overflowed)) {
      Effects all = new Effects(some.rule);
      all.clearOwn(Effects.Clearing.AT_ONCE);
      applier.clear(all, since);
    }
    return invalidate(found.stream().flatMap(each -> each.keys().stream()).collect(toSet()))
        .thenCompose(done -> follower.index().drop(found));
  }

  private CompletableFuture<?> invalidate(Set<String> keys) {
    return keys.isEmpty()
        ? completedFuture(true)
        : follower.invalidate(keys).thenRun(() -> count.accept(keys.size()));
  }
}
