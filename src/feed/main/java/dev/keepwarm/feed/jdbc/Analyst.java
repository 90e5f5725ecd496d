package dev.keepwarm.feed.jdbc;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.index.StatementRun;
import dev.keepwarm.feed.reads.Catalogue;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads the database's definitions for this process, on a thread and connections of its own, so
 * that it takes none from the application's pool. Each statement is analysed once.
 */
final class Analyst implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Analyst.class);
  private static final Duration PATIENCE = ofSeconds(2);
  private static final Duration REVIEW = ofSeconds(5);

  /** A large catalogue is read less often: this many times its reading's time apart. */
  private static final int REST_TIMES = 100;

  private static final long RETRY_MS = 1_000;
  private static final int MAX_QUEUED = 1_000;
  private static final int MAX_KEPT_WEIGHT = 2_000_000;

  /** An analysis holds the definitions of its tables, however short its statement. */
  private static final int LEAST_WEIGHT = 400;

  private record Question(Site site, String sql, int parameters) {}

  private record Attempt(CompletableFuture<Analysis> answer, long at) {}

  /** A connection at one site, with what it has lately been told of the catalogue. */
  private record Seat(Site site, Engine.Desk desk, Catalogue catalogue) {}

  private final Engine engine;
  private final Connector connector;
  private final Clock clock;
  private final ThreadPoolExecutor thread = Threads.pool("analyst", 1, MAX_QUEUED);
  private final Scheduler.Alarm reviews;
  private final Throttle warnings = new Throttle();
  private final AtomicBoolean reviewIsDue = new AtomicBoolean();
  private final AtomicReference<Consequences> consequences =
      new AtomicReference<>(Consequences.UNKNOWN);
  private final Map<Question, Attempt> attempts =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumWeight(MAX_KEPT_WEIGHT)
          .<Question, Attempt>weigher((question, attempt) -> LEAST_WEIGHT + question.sql().length())
          .build()
          .asMap();

  private volatile long reviewedAt;
  private volatile long reviewMs;

  // Only its thread uses these.
  private Engine.@Nullable Desk home;
  private @Nullable Seat seat;

  Analyst(Engine engine, Connector connector, Scheduler scheduler) {
    this.engine = engine;
    this.connector = connector;
    clock = scheduler;
    reviewedAt = scheduler.nanos();
    reviews =
        scheduler.every(
            REVIEW,
            () -> {
              if (clock.millisSince(reviewedAt) >= REST_TIMES * reviewMs) {
                Futures.detach(review());
              }
            });
  }

  Consequences consequences() {
    return requireNonNull(consequences.get());
  }

  /** This process has changed a definition. */
  void onDefinition() {
    consequences.updateAndGet(Consequences::outdated);
    Futures.detach(review());
  }

  /** Throws if it is not known in time. A caller that comes later does not wait as long. */
  Analysis analyse(Site site, String sql, int parameters) throws SQLException {
    Attempt attempt =
        requireNonNull(
            attempts.compute(
                new Question(site, sql, parameters),
                (question, known) ->
                    known == null
                            || (known.answer().isCompletedExceptionally()
                                && clock.millisSince(known.at()) >= RETRY_MS)
                        ? start(question)
                        : known));
    try {
      return attempt.answer().get(attempt.at() + PATIENCE.toNanos() - clock.nanos(), NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException("its thread was interrupted");
    } catch (ExecutionException e) {
      throw e.getCause() instanceof ElsewhereException
          ? new ElsewhereException()
          : new SQLException(Text.of(e));
    } catch (TimeoutException e) {
      throw new SQLException("its analysis has not ended yet");
    }
  }

  /** A relation is no longer as some analyses found it. */
  void forget(String relation, String form) {
    boolean any =
        attempts
            .values()
            .removeIf(
                attempt ->
                    attempt.answer().isDone()
                        && !attempt.answer().isCompletedExceptionally()
                        && form.equals(attempt.answer().join().forms().get(relation))
                        && clock.millisSince(attempt.at()) >= RETRY_MS);
    if (any) {
      Futures.detach(review());
    }
  }

  private Attempt start(Question question) {
    return new Attempt(submit(() -> answer(question)), clock.nanos());
  }

  private Analysis answer(Question question) throws SQLException {
    try {
      Seat own = seatAt(question.site());
      return Analysis.of(
          StatementRun.queryOf(question.sql(), question.parameters()),
          own.catalogue(),
          own.desk().server());
    } catch (ElsewhereException e) {
      throw e;
    } catch (SQLException e) {
      leaveSeat();
      close(home);
      home = null;
      throw e;
    }
  }

  private Seat seatAt(Site site) throws SQLException {
    Seat own = seat;
    if (home != null && !engine.siteOf(home.connection()).server().equals(site.server())) {
      throw new ElsewhereException();
    }
    if (own == null || !own.site().equals(site)) {
      leaveSeat();
      Engine.Desk desk = engine.openDesk(connector, site);
      try {
        own = new Seat(site, desk, desk.catalogues().read());
      } catch (SQLException e) {
        close(desk);
        throw e;
      }
      seat = own;
    }
    return own;
  }

  private void leaveSeat() {
    close(seat == null ? null : seat.desk());
    seat = null;
  }

  /** Reads again what writes lead to, and forgets what it has been told of the catalogue. */
  CompletableFuture<?> review() {
    if (reviewIsDue.getAndSet(true)) {
      return completedFuture(true);
    }
    return submit(this::readConsequences).exceptionally(refused -> reviewIsDue.getAndSet(false));
  }

  private boolean readConsequences() {
    reviewIsDue.set(false);
    leaveSeat();
    Consequences before = consequences();
    try {
      Engine.Desk desk = home == null ? engine.openDesk(connector, null) : home;
      home = desk;
      long startedAt = clock.nanos();
      Consequences read = Consequences.read(engine, desk.connection());
      reviewedAt = clock.nanos();
      reviewMs = clock.millisSince(startedAt);
      return consequences.compareAndSet(before, read);
    } catch (SQLException e) {
      close(home);
      home = null;
      consequences.updateAndGet(Consequences::outdated);
      if (warnings.allow()) {
        log.warn(
            "The database's triggers cannot be read, so every commit that writes waits for the feed: {}",
            Text.of(e));
      }
      return false;
    }
  }

  private <T> CompletableFuture<T> submit(Callable<T> task) {
    CompletableFuture<T> result = new CompletableFuture<>();
    try {
      thread.execute(
          () -> {
            try {
              result.complete(task.call());
            } catch (Throwable e) {
              result.completeExceptionally(e);
            }
          });
    } catch (RejectedExecutionException e) {
      result.completeExceptionally(e);
    }
    return result;
  }

  private static void close(Engine.@Nullable Desk desk) {
    try {
      if (desk != null) {
        desk.connection().close();
      }
    } catch (SQLException e) {
      log.debug("A connection did not close", e);
    }
  }

  @Override
  public void close() {
    reviews.cancel();
    Futures.awaitQuietly(
        submit(
            () -> {
              leaveSeat();
              close(home);
              return true;
            }),
        PATIENCE);
    thread.shutdownNow();
  }
}
