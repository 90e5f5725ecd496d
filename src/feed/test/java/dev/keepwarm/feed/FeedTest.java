package dev.keepwarm.feed;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.testing.ManualScheduler;
import io.lettuce.core.RedisException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Processes that share a lease, and whose readers do as the test says. */
class FeedTest {
  private final ManualScheduler clock = new ManualScheduler();
  private final List<FakeReading> readings = new ArrayList<>();
  private final Map<String, Held> held = new HashMap<>();
  private boolean redisIsDown;

  private static final class Held {
    String holder = "";
    long until;
    long wantedUntil;
    boolean covering;
  }

  private static final class FakeReading implements Reading {
    boolean covering;
    boolean needsSuccessor;
    boolean retired;
    String failure;

    @Override
    public boolean isCovering() {
      return covering;
    }

    @Override
    public boolean needsSuccessor() {
      return needsSuccessor;
    }

    @Override
    public String failure() {
      return failure;
    }

    @Override
    public Map<String, List<String>> faults() {
      return Map.of();
    }

    @Override
    public void hurry() {}

    @Override
    public CompletableFuture<?> retire() {
      retired = true;
      return completedFuture(true);
    }
  }

  private CompletableFuture<Leases.Lease> ask(String version, String reader, Leases.Intent intent) {
    if (redisIsDown) {
      return failedFuture(new RedisException("down"));
    }
    Held lease = held.computeIfAbsent(version, first -> new Held());
    long now = clock.millis();
    if (lease.until <= now || (intent == Leases.Intent.LEAVE && lease.holder.equals(reader))) {
      lease.holder = "";
      lease.covering = false;
    }
    if (intent == Leases.Intent.WAIT || intent == Leases.Intent.READ) {
      if (lease.holder.isEmpty() || lease.holder.equals(reader)) {
        lease.holder = reader;
        lease.until = now + Leases.LIFE.toMillis();
        lease.covering = intent == Leases.Intent.READ;
      } else {
        lease.wantedUntil = now + Leases.LIFE.toMillis();
      }
    }
    Leases.Lease answer = new Leases.Lease(lease.holder, lease.covering, lease.wantedUntil > now);
    return clock.remote(2, () -> answer);
  }

  private Subscription version(String name) {
    return new Subscription(name, name, () -> new FakeLog(clock), List.of(new FakeFollower(clock)));
  }

  private FakeReading last() {
    return readings.get(readings.size() - 1);
  }

  private Feed join() {
    Feed feed =
        new Feed(
            "db",
            version("first"),
            this::ask,
            (id, subscription) -> {
              readings.add(new FakeReading());
              return last();
            },
            clock);
    clock.pass(600);
    readings.get(0).covering = true;
    clock.pass(600);
    return feed;
  }

  private void assertTheFirstReadsUntilTheLastCovers(long waitMs) {
    clock.pass(waitMs);
    assertThat(readings.get(0).retired).isFalse();
    last().covering = true;
    clock.pass(600);
    assertThat(readings.stream().filter(reading -> !reading.retired && reading.failure == null))
        .containsExactly(last());
  }

  @Test
  void aProcessThatStopsReadsOnUntilAnotherCovers() {
    Feed first = join();
    join();
    assertThat(readings).hasSize(1);
    CompletableFuture<?> closed = first.close();
    assertTheFirstReadsUntilTheLastCovers(5_000);
    assertThat(closed).isDone();
  }

  @Test
  void oneThatIsAloneStopsAtOnceAndOneWhoseSuccessorHangsInTime() {
    Feed first = join();
    Feed second = join();
    CompletableFuture<?> closed = first.close();
    clock.pass(10_500);
    assertThat(closed).isDone();
    last().covering = true;
    closed = second.close();
    clock.pass(10);
    assertThat(closed).isDone();
    assertThat(readings).allMatch(reading -> reading.retired);
  }

  @Test
  void aWorkingReaderOutlastsAnyNumberOfSuccessorsThatDoNotStart() {
    Feed feed = join();
    for (String next : List.of("second", "third")) {
      feed.want(version(next));
      clock.pass(70_000);
    }
    last().failure = "its slot timed out";
    clock.pass(300);
    assertThat(feed.faults().toString()).contains("its slot timed out");
    assertTheFirstReadsUntilTheLastCovers(2_000);
    assertThat(feed.faults()).isEmpty();
  }

  @Test
  void aReaderThatNeedsANewSlotIsReplacedInTheSameWay() {
    join();
    last().needsSuccessor = true;
    assertTheFirstReadsUntilTheLastCovers(70_000);
  }

  @Test
  void aReaderGoesOnWithoutRedis() {
    join();
    join();
    redisIsDown = true;
    clock.pass(60_000);
    assertThat(readings).hasSize(1);
    assertThat(last().retired).isFalse();
  }
}
