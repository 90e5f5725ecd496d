package dev.keepwarm.it.support;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.ThreadScheduler;
import io.lettuce.core.KeyValue;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.kafka.common.utils.Utils;

/**
 * Changes the rows of {@code item} at random, and judges bounded age by when a load would first
 * have found another value.
 */
public final class ChangingRows {
  public static final int KEYS = 200;

  /** Whatever the TTL, no value may outlast a gap by more. */
  private static final long GAP_MS = 30_000;

  /** A null name is "no such row". */
  private record Row(String key, String name) {}

  /**
   * When each value that a load or a read has found was last known to be right, in {@link
   * System#nanoTime}.
   */
  private final Map<Row, Long> rightUntil = new ConcurrentHashMap<>();

  private final Set<Row> current = ConcurrentHashMap.newKeySet();
  private final Queue<String> tooOld = new ConcurrentLinkedQueue<>();
  private final AtomicLong oldestMs = new AtomicLong();
  private final AtomicLong reads = new AtomicLong();
  private final AtomicLong failures = new AtomicLong();
  private final TestEnvironment env;
  private volatile boolean resting;

  /** {@code loadsUrl} is the server that the cache is loaded from. */
  public ChangingRows(TestEnvironment env, FollowedServer db, String loadsUrl) {
    this.env = env;
    db.sql("delete from item; " + insert("item", KEYS, "0"));
    AtomicLong version = new AtomicLong();
    Random random = new Random(1);
    repeat(
        db.url(),
        ofMillis(50),
        statement -> {
          if (!resting) {
            statement.execute(
                "update item set name = 'v"
                    + version.incrementAndGet()
                    + "' where id = "
                    + (1 + random.nextInt(KEYS)));
          }
        });
    repeat(loadsUrl, ofMillis(50), this::look);
  }

  /** Of the rows from 1 on, all with this name. */
  public static String insert(String table, int rows, String name) {
    return IntStream.rangeClosed(1, rows)
        .mapToObj(id -> "(" + id + ", '" + name + "')")
        .collect(joining(", ", "insert into " + table + " (id, name) values ", ""));
  }

  private interface Step {
    void run(Statement statement) throws SQLException;
  }

  private void repeat(String url, Duration period, Step step) {
    AtomicReference<Connection> connection = new AtomicReference<>();
    env.own(() -> Utils.closeQuietly(connection.get(), "a connection"));
    env.own(new ThreadScheduler("rows", Clock.SYSTEM))
        .every(
            period,
            () -> {
              try {
                if (connection.get() == null) {
                  connection.set(DriverManager.getConnection(url));
                }
                try (Statement statement = connection.get().createStatement()) {
                  step.run(statement);
                }
              } catch (SQLException restarting) {
                Utils.closeQuietly(connection.getAndSet(null), "a connection");
              }
            });
  }

  private void look(Statement statement) throws SQLException {
    Set<Row> earlier = new HashSet<>(current);
    Map<String, String> names = new HashMap<>();
    for (ResultSet row = statement.executeQuery("select id, name from item where id <= " + KEYS);
        row.next(); ) {
      names.put(row.getString(1), row.getString(2));
    }
    for (int id = 1; id <= KEYS; id++) {
      Row found = new Row(Integer.toString(id), names.get(Integer.toString(id)));
      current.add(found);
      rightUntil.remove(found);
      earlier.remove(found);
    }
    long now = System.nanoTime();
    earlier.forEach(replaced -> rightUntil.put(replaced, now));
    current.removeAll(earlier);
  }

  /** Reads every key in turn, from each cache in turn. */
  public void read(List<WarmCache<String>> caches) {
    long boundMs = Math.min(GAP_MS, env.ttl.plus(env.ttl.dividedBy(10)).toMillis());
    env.own(
        new Steady(
            200,
            turn -> {
              String key = Integer.toString(1 + turn % KEYS);
              long askedAt = System.nanoTime();
              reads.incrementAndGet();
              try {
                Row row = new Row(key, caches.get(turn / KEYS % caches.size()).get(key));
                Long until = rightUntil.get(row);
                if (until == null) {
                  current.add(row);
                } else if (oldestMs.accumulateAndGet(
                            NANOSECONDS.toMillis(askedAt - until), Math::max)
                        > boundMs
                    && tooOld.isEmpty()) {
                  tooOld.add(
                      row
                          + " was served "
                          + NANOSECONDS.toMillis(askedAt - until)
                          + " ms after it was replaced");
                }
              } catch (KeepwarmException e) {
                failures.incrementAndGet();
              }
            }));
  }

  /** Stops the changes until Redis holds nothing but the database's own values. */
  public void awaitRight(Duration limit) {
    resting = true;
    await("right values")
        .atMost(limit)
        .untilAsserted(
            () ->
                assertThat(
                        env
                            .redis()
                            .mget(
                                IntStream.rangeClosed(1, KEYS)
                                    .mapToObj(key -> env.prefix + key)
                                    .toArray(String[]::new))
                            .stream()
                            .filter(KeyValue::hasValue)
                            .map(
                                each ->
                                    new Row(
                                        each.getKey().substring(env.prefix.length()),
                                        each.getValue())))
                    .hasSizeGreaterThan(KEYS / 4)
                    .allMatch(row -> current.contains(row) && !rightUntil.containsKey(row)));
    resting = false;
  }

  /** Fails if a read since the last call was past the bound. Returns what those reads saw. */
  public String judge() {
    assertThat(tooOld).as("Bounded age").isEmpty();
    assertThat(reads.get() - failures.get()).as("Bounded age: reads to judge").isGreaterThan(KEYS);
    return "%,d of %,d reads failed; oldest value %,d ms"
        .formatted(failures.getAndSet(0), reads.getAndSet(0), oldestMs.getAndSet(0));
  }
}
