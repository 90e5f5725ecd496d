package dev.keepwarm.worker.guard;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.groupingBy;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.ReaderRules;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.PostedHash;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Runtimes;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/**
 * The guard of each of a worker's caches. What one worker's guard finds holds for the whole fleet.
 */
public final class Guards {
  /** How often {@link #tick} should be called. */
  public static final Duration TICK = Duration.ofMillis(500);

  /** A worker's findings end with its posts. */
  private static final Duration KEPT = Duration.ofSeconds(4);

  /** One worker's findings. */
  record Findings(long at, List<Problem> problems) {
    Findings {
      requireNonNull(problems);
    }
  }

  /** One server's record of the fleet's findings. */
  private final class Board {
    final ServerRuntime server;
    final PostedHash<Findings> posts;
    final String field;
    volatile boolean posted;

    Board(ServerRuntime server) {
      this.server = server;
      posts = board(server.share(), server.redis());
      field = server.config.isMain() ? worker : worker + "/" + server.name();
    }

    void tick(List<CacheGuard> own) {
      long now = server.redis().scheduler().millis();
      List<Problem> found = own.stream().flatMap(guard -> guard.findings().stream()).toList();
      Futures.detach(found.isEmpty() ? withdraw() : posts.post(field, new Findings(now, found)));
      posted = !found.isEmpty();
      Futures.detach(
          server
              .redis()
              .readerRules()
              .read()
              .thenAccept(
                  all -> {
                    Map<String, List<ReaderRules>> byCache =
                        all.values().stream()
                            .filter(rules -> now - rules.at() < ReaderRules.KEPT.toMillis())
                            .collect(groupingBy(ReaderRules::cache));
                    own.forEach(
                        guard ->
                            guard.readers =
                                Readers.of(
                                    guard.cache,
                                    byCache.getOrDefault(guard.cache.name(), List.of())));
                  }));
      Futures.detach(
          posts
              .read()
              .thenAccept(
                  all -> {
                    Map<String, List<Problem>> theirs =
                        postedByOthers(all, field, now).collect(groupingBy(Problem::subject));
                    own.forEach(
                        guard -> guard.heed(theirs.getOrDefault(guard.cache.name(), List.of())));
                  }));
    }

    CompletableFuture<?> withdraw() {
      return posted ? posts.withdraw(field) : completedFuture(true);
    }
  }

  private final String worker;
  private final Registry registry;
  private final Runtimes<CacheRuntime>.Part<CacheGuard> guards;
  private final Runtimes<ServerRuntime>.Part<Board> boards;

  public Guards(Registry registry, String worker) {
    this.worker = worker;
    this.registry = registry;
    RandomGenerator random = () -> ThreadLocalRandom.current().nextLong();
    guards =
        registry.caches.attach(
            cache ->
                new CacheGuard(
                    cache.config,
                    cache.fetcher,
                    new RedisKeyspace(cache),
                    cache.redis().scheduler(),
                    random,
                    registry.meters));
    boards = registry.servers.attach(Board::new);
  }

  /** Why no worker writes to a cache, by what they have posted. It blocks. */
  public static Optional<Problem> holdOn(String cache, WorkerConfig config, RedisBackend redis) {
    return postedByOthers(Futures.join(board(config, redis).read()), "", redis.scheduler().millis())
        .filter(problem -> problem.holds(cache))
        .findFirst();
  }

  private static Stream<Problem> postedByOthers(Map<String, Findings> all, String own, long now) {
    return all.entrySet().stream()
        .filter(post -> !post.getKey().equals(own) && now - post.getValue().at() < KEPT.toMillis())
        .flatMap(post -> post.getValue().problems().stream());
  }

  private static PostedHash<Findings> board(WorkerConfig config, RedisBackend redis) {
    return new PostedHash<>(redis.link(), config.namespace().holdsKey(), Findings.class, KEPT);
  }

  public CacheGuard of(CacheRuntime cache) {
    return guards.of(cache);
  }

  /** Where a worker's loads of this cache are written. */
  public CacheStore storeOf(CacheRuntime cache) {
    return cache
        .redis()
        .fleetsCache(cache.config.definition(), of(cache)::ttlCapMs, cache.config.marksItsValues());
  }

  /** It does not block. One thread calls it. */
  public void tick() {
    guards.all().forEach(CacheGuard::tick);
    registry.caches.all().stream()
        .collect(groupingBy(cache -> cache.server))
        .forEach(
            (server, caches) -> boards.of(server).tick(caches.stream().map(this::of).toList()));
  }

  public CompletableFuture<?> withdraw() {
    return Futures.all(boards.all().stream().map(Board::withdraw).toList());
  }

  public List<Problem> problems() {
    return guards.all().stream()
        .flatMap(
            guard ->
                Stream.of(
                        guard.findings().stream(),
                        guard.service.problem().stream(),
                        guard.readers.problem().stream())
                    .flatMap(problems -> problems))
        .toList();
  }
}
