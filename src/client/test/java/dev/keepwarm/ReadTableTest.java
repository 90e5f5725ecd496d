package dev.keepwarm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.internal.AccessEvent;
import dev.keepwarm.internal.Futures;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ReadTableTest {
  private final Queue<AccessEvent> events = new ConcurrentLinkedQueue<>();
  private final LongAdder dropped = new LongAdder();
  private final ReadTable table =
      new ReadTable("c", (report, urgent) -> events.add(report.event()), dropped);

  @Test
  void noReadIsLostOrCountedTwiceWhileWindowsEnd() {
    CompletableFuture<Void> reading =
        Futures.all(
            IntStream.range(0, 4)
                .mapToObj(
                    thread ->
                        CompletableFuture.runAsync(
                            () ->
                                IntStream.range(0, 50_000).forEach(i -> table.count("k" + i % 7))))
                .toList());
    while (!reading.isDone()) {
      table.flush();
    }
    table.flush();
    assertThat(events.stream().mapToInt(AccessEvent::count).sum()).isEqualTo(200_000);
  }

  @Test
  void aFullTableDropsAndCounts() {
    IntStream.range(0, ReadTable.MAX_KEYS + 5).forEach(i -> table.count("k" + i));
    table.flush();
    assertThat(events).hasSize(ReadTable.MAX_KEYS);
    assertThat(dropped.sum()).isEqualTo(5);
  }

  @Test
  void onlyTheFirstNearExpiryOfAWindowGoesAtOnce() {
    IntStream.range(0, 3).forEach(i -> table.nearExpiry("k", table.count("k")));
    assertThat(events)
        .singleElement()
        .matches(event -> event.type() == AccessEvent.Type.NEAR_EXPIRY && event.count() == 1);
  }
}
