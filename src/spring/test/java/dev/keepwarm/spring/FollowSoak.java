package dev.keepwarm.spring;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Text;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.spring.library.Library;
import dev.keepwarm.spring.library.LibraryDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;

/**
 * Two followed Spring applications and two workers with {@code follow: auto} renew values of one
 * database, through a fault in each round. Plain SQL judges them all. {@code bin/faults
 * follow-soak} runs it.
 */
class FollowSoak extends LibraryDriver {
  private static final Duration TTL = ofSeconds(8);

  /** With its jitter, and time for a busy machine. */
  private static final Duration BOUND = TTL.plusSeconds(4);

  private final Path folder = Local.folder("soak");
  private String kafka;
  private final Deque<ChildProcess> workers = new ArrayDeque<>();
  private WarmCache<String> books;
  private long fleetReads;
  private long longestOldMs;

  private void startApplication() {
    start(
        "keepwarm.defaults.rebuild=true",
        "spring.cache.redis.time-to-live=" + Text.of(TTL),
        "keepwarm.defaults.renew-for=1h");
  }

  private void startWorker() throws IOException {
    Path own = Files.createTempDirectory(folder, "worker");
    Path file =
        Files.writeString(
            own.resolve("keepwarm.yaml"),
            """
        namespace: fleet
        kafka: {bootstrapServers: "%s"}
        redis: {url: "%s"}
        admin: {enabled: false}
        topics: {partitions: 4}
        stateDir: "%s"
        origins: {db: {jdbc: {url: "%s"}}}
        caches:
          credit: {origin: db, ttl: %s, follow: auto, renewFor: 1h, result: column,
            query: "select b.title || ' by ' || a.name from book b join author a on a.id = b.author_id where b.id = cast(:key as int)"}
        """
                .formatted(kafka, redis.url(), own.resolve("state"), database.url, Text.of(TTL)));
    workers.add(
        new ChildProcess(
                List.of(
                    Local.home().resolve("bin/keepwarm").toString(),
                    "worker",
                    "-c",
                    file.toString()),
                Map.of(),
                own.resolve("log"))
            .awaitOutput("Ready"));
  }

  /** Nothing is written meanwhile. A value may be old only within the bound of the last write. */
  private void checkFleet(long writtenAt) {
    await()
        .atMost(ofSeconds(60))
        .pollInSameThread()
        .until(
            () -> {
              boolean isRight = true;
              for (int id = 0; id < LibraryDatabase.BOOKS; id++) {
                long ageMs = (System.nanoTime() - writtenAt) / 1_000_000;
                fleetReads++;
                if (!Objects.equals(books.get(Integer.toString(id)), database.truth("book", id))) {
                  assertThat(ageMs)
                      .as("for how long the fleet's book %d has been old", id)
                      .isLessThan(BOUND.toMillis());
                  longestOldMs = Math.max(longestOldMs, ageMs);
                  isRight = false;
                }
              }
              return isRight;
            });
  }

  @Test
  @Timeout(value = 100_000, unit = TimeUnit.MINUTES)
  void noValueOutlivesItsRows() throws Throwable {
    kafka = Apps.kafka();
    database = new LibraryDatabase("PostgreSQL");
    database.run("create extension pg_stat_statements");
    startApplication();
    startApplication();
    startWorker();
    startWorker();
    books =
        AtExit.close(Keepwarm.builder().namespace("fleet").redis(redis.url()).kafka(kafka).build())
            .cache("credit", Codec.text())
            .ttl(TTL)
            .readTimeout(ofSeconds(30))
            .build();
    StringRedisTemplate keys =
        new StringRedisTemplate(instances.get(0).context().getBean(RedisConnectionFactory.class));
    List<Executable> faults =
        List.of(
            () -> {},
            database::cutFeed,
            () -> database.run("select pg_terminate_backend(pid) from pg_stat_replication"),
            () ->
                database.run(
                    "alter table book add column extra int; alter table book drop column extra"),
            () -> keys.execute((RedisCallback<Object>) server -> server.execute("FLUSHALL")),
            () -> {
              instances.remove(1).context().close();
              startApplication();
            },
            () -> {
              workers.remove().close();
              startWorker();
            });

    long end =
        System.nanoTime()
            + Duration.ofMinutes(Integer.getInteger("keepwarm.soak.minutes", 1)).toNanos();
    int rounds = 0;
    long quietLoads = 0;
    long quietFleetLoads = 0;
    for (; System.nanoTime() < end; rounds++) {
      faults.get(random.nextInt(faults.size())).execute();
      over = false;
      CompletableFuture<Boolean> other = keepLoading();
      drive(100);
      over = true;
      other.join();
      restoreBooks();

      checkFleet(System.nanoTime());
      writeOutside(BOUND);
      long writtenAt = System.nanoTime();
      checkFleet(writtenAt);
      database.mendFeed();

      // A quiet spell of two TTLs.
      Thread.sleep(1_000);
      checkAll();
      long loads = Library.LOADS.get();
      long fleetLoads = fleetLoads();
      Thread.sleep(2 * TTL.toMillis());
      checkAll();
      checkFleet(writtenAt);
      quietLoads += Library.LOADS.get() - loads;
      quietFleetLoads += fleetLoads() - fleetLoads;
      System.out.printf(
          "Round %d: %d reads judged in Spring and %d in the fleet, whose oldest value was %d ms. Loads in quiet spells: %d and %d%n",
          rounds + 1, judged, fleetReads, longestOldMs, quietLoads, quietFleetLoads);
    }
    // Without renewal, each value would need at least one load in each spell.
    assertThat(quietLoads)
        .isLessThan(rounds * METHODS.stream().mapToLong(LibraryDriver::keysOf).sum());
    assertThat(quietFleetLoads)
        .as("audits, and little else")
        .isPositive()
        .isLessThan((long) rounds * LibraryDatabase.BOOKS);
  }

  /** Deleting an author takes its books, and "no such row" is never renewed. */
  private void restoreBooks() {
    instances
        .get(0)
        .sql()
        .update(
            "insert into book select id, id % ?, 'restored', 's0' from generate_series(0, ? - 1) id on conflict do nothing",
            LibraryDatabase.AUTHORS, LibraryDatabase.BOOKS);
  }

  private long fleetLoads() {
    return Long.parseLong(
        database
            .texts(
                "select coalesce(sum(calls), 0) from pg_stat_statements where query like '%(select b.title ||%' and query not like '%pg_stat_statements%'")
            .get(0));
  }
}
