package dev.keepwarm.feed;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Steps a reader on a thread of its own, until it fails or is retired. */
final class ReaderThread implements Reading {
  private static final Logger log = LoggerFactory.getLogger(ReaderThread.class);

  private final ChangeLog.Opener opener;
  private final LogReader reader;
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private volatile @Nullable ChangeLog changes;
  private volatile @Nullable String failure;
  private volatile boolean retired;

  private ReaderThread(ChangeLog.Opener opener, LogReader reader) {
    this.opener = opener;
    this.reader = reader;
  }

  static Reading start(String database, ChangeLog.Opener opener, LogReader reader) {
    ReaderThread thread = new ReaderThread(opener, reader);
    Threads.start("feed", () -> thread.run(database));
    return thread;
  }

  private void run(String database) {
    String cause = "its thread has died";
    try (ChangeLog opened = opener.open()) {
      changes = opened;
      try {
        read(database, opened);
      } finally {
        if (retired) {
          opened.retire();
        }
      }
    } catch (SQLException e) {
      cause = Text.of(e);
    } catch (RuntimeException e) {
      cause = Text.of(e);
      Failures.report("Reading a feed", e);
    } finally {
      reader.stop();
      failure = cause;
      ended.complete(true);
    }
  }

  private void read(String database, ChangeLog opened) throws SQLException {
    if (!retired) {
      reader.start(opened);
      log.info("This process follows the tables of {}", database);
    }
    while (!retired) {
      reader.step(opened);
    }
  }

  @Override
  public boolean isCovering() {
    return reader.isCovering();
  }

  @Override
  public boolean needsSuccessor() {
    return reader.needsSuccessor();
  }

  @Override
  public @Nullable String failure() {
    return failure;
  }

  @Override
  public Map<String, List<String>> faults() {
    return reader.faults();
  }

  @Override
  public void hurry() {
    reader.hurry();
  }

  @Override
  public CompletableFuture<?> retire() {
    retired = true;
    Optional.ofNullable(changes).ifPresent(ChangeLog::abort);
    return ended;
  }
}
