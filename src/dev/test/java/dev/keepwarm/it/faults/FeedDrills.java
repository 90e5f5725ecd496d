package dev.keepwarm.it.faults;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Text;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.ChangingRows;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedCaches;
import dev.keepwarm.it.support.FollowedServer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.DoubleSupplier;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

/**
 * Rows change at random under loads and renewals, while their feed fails. No read may get a value
 * past its bound. A TTL of an hour shows the losses that one of seconds would hide.
 */
@Timeout(400)
abstract class FeedDrills extends EnvironmentTest {
  /** Comes before each fault's name in the table. */
  String title = "";

  private final Map<ChildProcess, Long> readingSpells = new HashMap<>();
  final List<ChildProcess> workers = new ArrayList<>();
  ChangingRows rows;

  void start(FollowedServer db, int workerCount, String loadsUrl, int ttlSeconds)
      throws InterruptedException {
    rows = new ChangingRows(env, db, loadsUrl);
    env.ttl = ofSeconds(ttlSeconds);
    env.cacheSettings += ", renewFor: 1h";
    Stream.generate(() -> env.process("")).limit(workerCount).forEach(workers::add);
    env.awaitFleet(workerCount);
    rows.read(List.of(env.waiter().build(), env.waiter().nearCache(1 << 20).build()));
    awaitRecovery();
  }

  ChildProcess newReader() {
    return await()
        .until(
            () ->
                workers.stream()
                    .filter(
                        worker -> {
                          long spells =
                              StringUtils.countMatches(worker.output(), "This process follows");
                          return spells
                              > Objects.requireNonNullElse(readingSpells.put(worker, spells), 0L);
                        })
                    .findAny(),
            Optional::isPresent)
        .orElseThrow();
  }

  JsonNode proof() {
    return FollowedCaches.proofOf(env, "item");
  }

  private void awaitRecovery() throws InterruptedException {
    if (env.ttl.toMinutes() == 0) {
      awaitRenewals();
      return;
    }
    long now = System.currentTimeMillis();
    await("a proof")
        .atMost(ofSeconds(30))
        .until(() -> proof().path("at").asLong() > now && proof().hasNonNull("epoch"));
    // Long enough for each key to be read.
    Thread.sleep(1_200);
    rows.awaitRight(ofSeconds(25));
  }

  /** Over a TTL's worth, so that a wrong one would have been read past the bound. */
  private void awaitRenewals() {
    List<AdminPort> ports = workers.stream().map(AdminPort::of).toList();
    DoubleSupplier renewed =
        () ->
            ports.stream()
                .mapToDouble(port -> port.metric("keepwarm_rebuilds_total", "renewed"))
                .sum();
    double before = renewed.getAsDouble();
    await("renewals")
        .atMost(ofSeconds(60))
        .until(() -> renewed.getAsDouble() > before + 2 * ChangingRows.KEYS);
  }

  void survive(String name, Executable fault) throws Throwable {
    fault.execute();
    awaitRecovery();
    FaultHarness.report(
        title + name + ", with a TTL of " + Text.of(env.ttl), rows.judge(), "|", "");
    assertThat(AdminPort.of(workers.get(0)).status().get("problems").toString())
        .as(name)
        .doesNotContain("no longer renewed");
  }

  void outlastTheBound() throws InterruptedException {
    Thread.sleep(4_000);
  }

  /** It needs two workers, and leaves one. */
  void loseTheReader(FollowedServer db) throws Throwable {
    survive(
        "The feed's reader paused",
        () -> {
          String pid = db.awaitReader(null);
          ChildProcess paused = newReader();
          paused.signal("STOP");
          db.awaitReader(pid);
          paused.signal("CONT");
        });
    survive(
        "The feed's reader killed",
        () -> {
          String pid = db.awaitReader(null);
          ChildProcess killed = newReader();
          killed.close();
          workers.remove(killed);
          db.awaitReader(pid);
        });
  }

  void restartInTurn(FollowedServer db) throws Throwable {
    env.cacheSettings = "follow: auto";
    start(db, 3, db.url(), 3_600);
    JsonNode epoch = proof().get("epoch");
    env.otherCaches =
        "other: {origin: main, ttl: 1h, follow: auto, query: 'select name from item where slug = :key'}";
    for (int turn = 0; turn < 3; turn++) {
      ChildProcess stopped = turn == 0 ? newReader() : workers.get(0);
      stopped.signal("TERM");
      stopped.awaitExit(ofSeconds(40));
      workers.remove(stopped);
      workers.add(env.process(""));
      env.awaitFleet(3);
    }
    rows.awaitRight(ofSeconds(5));
    assertThat(proof().get("epoch")).isEqualTo(epoch);
    survive("A rolling restart of three workers", () -> {});
  }
}
