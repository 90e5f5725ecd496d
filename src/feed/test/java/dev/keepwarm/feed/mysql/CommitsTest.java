package dev.keepwarm.feed.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.testing.ManualScheduler;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class CommitsTest {
  private final ManualScheduler clock = new ManualScheduler();
  private final Set<Long> committing = new HashSet<>();
  private final Commits commits = new Commits(new CommittingThreads(() -> committing), 100, clock);
  private final List<Object> heard = new ArrayList<>();
  private final ChangeLog.Listener listener =
      (ChangeLog.Listener)
          Proxy.newProxyInstance(
              getClass().getClassLoader(),
              new Class<?>[] {ChangeLog.Listener.class},
              (proxy, method, arguments) -> {
                if (method.getName().matches("onCommit|onHeartbeat") && !arguments[0].equals(0L)) {
                  heard.add(arguments[0]);
                }
                return null;
              });

  private void log(long id, long thread) {
    committing.add(thread);
    commits.add(id, new Visibility.Logged(100 + id, thread, null), true);
  }

  private List<Object> released() throws SQLException {
    clock.pass(100);
    commits.release(listener, true);
    return heard;
  }

  @Test
  void aCommitWaitsUntilItsThreadHasLeftIt() throws SQLException {
    log(1, 7);
    assertThat(released()).isEmpty();
    committing.clear();
    assertThat(released()).containsExactly(1L);
  }

  @Test
  void aThreadThatIsAlwaysCommittingHoldsBackOnlyItsLast() throws SQLException {
    log(1, 7);
    log(2, 7);
    log(3, 7);
    assertThat(released()).containsExactly(1L, 2L);
  }

  @Test
  void aHeartbeatWaitsForTheLogAndForACommitFromBeforeTheStart() throws SQLException {
    committing.add(7L);
    commits.addHeartbeat("first", 100);
    commits.addHeartbeat("second", 101);
    commits.reached(100);
    assertThat(released()).isEmpty();
    committing.clear();
    assertThat(released()).containsExactly("first");
  }

  @Test
  void aPositionPastFourGibibytesIsNeitherReachedNorVisibleTooSoon() {
    long wrapped = Position.next(Position.of("binlog.000007", 4_000_000_000L), 1_000);
    long end = Position.of("binlog.000007", 5_000_000_000L);
    assertThat(wrapped).isLessThan(end);
    assertThat(Position.atOrAfter(wrapped))
        .isEqualTo(end)
        .isLessThan(Position.of("binlog.000008", 4));
  }
}
