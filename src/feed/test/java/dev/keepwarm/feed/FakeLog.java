package dev.keepwarm.feed;

import dev.keepwarm.feed.index.RowChange;
import dev.keepwarm.feed.reads.FakeCatalogue;
import dev.keepwarm.feed.reads.Table;
import dev.keepwarm.testing.ManualScheduler;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/** A database whose log is a queue. Waiting for it moves the clock. */
final class FakeLog implements ChangeLog {
  final Queue<Consumer<Listener>> messages = new ArrayDeque<>();
  FakeCatalogue catalogue = new FakeCatalogue();
  boolean altered = true;
  boolean visible = true;
  boolean stalled;
  boolean needsRestart;
  long position;
  private final ManualScheduler clock;

  FakeLog(ManualScheduler clock) {
    this.clock = clock;
  }

  static RowChange row(long id) {
    return new RowChange(List.of(Map.of("id", Long.toString(id))), Set.of("id"), Set.of());
  }

  void commit(Consumer<Listener> changes) {
    long id = ++position;
    messages.add(
        listener -> {
          listener.onTransaction(id);
          changes.accept(listener);
          listener.onCommit(id, id);
        });
  }

  void update(Table table, long from, long to) {
    commit(
        listener ->
            LongStream.rangeClosed(from, to).forEach(id -> listener.onRow(table.id(), row(id))));
  }

  @Override
  public boolean servesTheLoads() {
    return true;
  }

  @Override
  public String server() {
    return "server";
  }

  @Override
  public boolean hasNewDefinitions() {
    boolean was = altered;
    altered = false;
    return was;
  }

  @Override
  public Definitions definitions() {
    return catalogue;
  }

  @Override
  public long start(Collection<Table> tables, long resumeAt) {
    return position;
  }

  @Override
  public Delivery deliveryOf(Table table) {
    return new Delivery("", null, needsRestart);
  }

  @Override
  public boolean poll(Listener listener, int waitMs) {
    if (stalled || messages.isEmpty()) {
      clock.pass(Math.max(1, Math.min(10, waitMs)));
      return false;
    }
    messages.remove().accept(listener);
    return true;
  }

  @Override
  public void beat(String content) {
    commit(listener -> listener.onHeartbeat(content));
  }

  @Override
  public boolean isVisible(Collection<Long> transactions, long upTo) {
    clock.pass(visible ? 0 : 500);
    return visible;
  }

  @Override
  public void abort() {}

  @Override
  public void retire() {}

  @Override
  public void close() {}
}
