package dev.keepwarm.feed.jdbc;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadTrace;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.Prover;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.DatabaseLog;
import dev.keepwarm.feed.Feed;
import dev.keepwarm.feed.Leases;
import dev.keepwarm.feed.TableReport;
import dev.keepwarm.feed.board.Board;
import dev.keepwarm.feed.board.BoardStamp;
import dev.keepwarm.feed.board.CommitWaits;
import dev.keepwarm.feed.board.Status;
import dev.keepwarm.feed.postgres.Publications;
import dev.keepwarm.feed.reads.Rung;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One application's database, as one of its instances follows it: the statements that it runs
 * there, its mirror of the board, and its part in reading the feed.
 */
public final class FollowedDatabase implements Prover, AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(FollowedDatabase.class);
  private static final Duration FIRST_PROOF_PATIENCE = ofMillis(1_200);
  private static final Duration AUDIT_PATIENCE = ofSeconds(2);
  private static final int MAX_WARNINGS = 1_000;
  private static final Duration FAREWELL = ofSeconds(5);

  /** The classes of SQL state that say nothing of how a database is set up. */
  private static final Pattern OUTAGE = Pattern.compile("(08|53|57|HYT|S1T|70).*");

  /**
   * Where the feed is read, and as whom. What is null is that of {@code feed}.
   *
   * @param application has a board, an election and a publication of its own
   */
  public record Access(
      String application,
      DataSource feed,
      @Nullable String url,
      @Nullable String user,
      @Nullable String password) {
    @Override
    public String toString() {
      return application;
    }
  }

  final Engine engine;
  final Board board;
  final Analyst analyst;
  private final Set<String> said = ConcurrentHashMap.newKeySet();
  private final CommitWaits waits;
  private final Supplier<Feed> feeds;
  private volatile @Nullable Feed feed;

  /**
   * @throws IllegalArgumentException with the remedy, if the database answers and is not set up for
   *     a feed
   */
  public FollowedDatabase(DataSource source, Access access, RedisBackend redis) {
    Login login = loginOf(access);
    Engine kind = Engine.of(login.url());
    if (kind == null) {
      throw new IllegalArgumentException(
          "follow needs PostgreSQL, MySQL or MariaDB, and the address begins with "
              + Text.quote(login.url().replaceFirst("(?s)(\\w*:\\w*).*", "$1"))
              + ". If that only wraps one, give the feed the plain address");
    }
    engine = kind;
    Scheduler scheduler = redis.scheduler();
    String name = Text.stamp(access.application(), login.database());
    Namespace publication = Publications.ofApplication(redis.namespace(), name);
    // A pool's password may be rotated, so each connection asks for it again.
    Connector asFeed = properties -> loginOf(access).connect(properties);
    boolean isUp = requireSetUp(kind, asFeed, publication, scheduler);
    board = new Board(redis.link(), redis.namespace(), name, scheduler);
    waits = new CommitWaits(board);
    analyst =
        new Analyst(
            kind,
            properties -> {
              // The application's own user may see definitions that the feed's does not.
              Login own = Login.of(source, null);
              return (own != null && Engine.of(own.url()) == kind ? own : loginOf(access))
                  .connect(properties);
            },
            scheduler);
    feeds =
        () ->
            Feed.start(
                "database " + login.database(),
                name,
                () -> kind.openLog(asFeed, publication, scheduler),
                board,
                Leases.inRedis(redis.link(), redis.namespace()),
                scheduler);
    resume();
    CompletableFuture<?> reviewed = analyst.review();
    if (isUp && redis.isUp()) {
      Futures.awaitQuietly(
          CompletableFuture.allOf(reviewed, board.firstProof()), FIRST_PROOF_PATIENCE);
    }
  }

  private static Login loginOf(Access access) {
    Login login = Login.of(access.feed(), access.url());
    if (login == null) {
      throw new IllegalArgumentException(
          "the address of a "
              + access.feed().getClass().getSimpleName()
              + " cannot be found; give the feed an address, a user and a password of its own");
    }
    return login.as(access.user(), access.password());
  }

  /** Returns false if the database does not answer. */
  private static boolean requireSetUp(
      Engine engine, Connector connector, Namespace publication, Clock clock) {
    try (DatabaseLog trial = engine.openLog(connector, publication, clock)) {
      trial.requireSetUp();
      return true;
    } catch (SQLException e) {
      if (Stream.<Throwable>iterate(e, Objects::nonNull, Throwable::getCause)
          .limit(20)
          .noneMatch(FollowedDatabase::isOutage)) {
        throw new IllegalArgumentException(
            "the database is not set up for follow: " + Text.of(e), e);
      }
      log.warn(
          "The database does not answer, so followed values live for seconds until its feed runs: {}",
          Text.of(e));
      return false;
    }
  }

  private static boolean isOutage(Throwable cause) {
    return cause instanceof IOException
        || (cause instanceof SQLException error
            && OUTAGE.matcher(String.valueOf(error.getSQLState())).matches());
  }

  /** The same connection, whose statements and commits are followed. */
  public Connection watch(Connection connection) {
    return WatchedConnection.around(connection, this);
  }

  void warnOnce(String message) {
    if (said.size() < MAX_WARNINGS && said.add(message)) {
      log.warn("{}", message);
    }
  }

  void onCommit(Written written) {
    if (written.isEmpty()) {
      return;
    }
    if (written.altersDefinitions()) {
      analyst.onDefinition();
    }
    Failures.reported(
            "The wait of a commit",
            () -> waits.afterCommit(written::includes, written.altersDefinitions()))
        .run();
  }

  /** Whether a load that began now could take in all that this thread's connections have read. */
  public static boolean remembersEarlierReads() {
    List<WatchedConnection> open = WatchedConnection.ofThisThread();
    return !open.isEmpty() && open.stream().allMatch(WatchedConnection::remembersAll);
  }

  /** The same, as things stand: a table whose changes do not arrive is on the last rung. */
  public TableReport now(TableReport table) {
    if (table.rung() == Rung.UNKNOWN) {
      return table;
    }
    Status status = board.mirror().of(table.name()).status();
    String why =
        obstacle() != null
            ? obstacle()
            : status == null ? "the feed has yet to take it on" : status.obstacle();
    return why == null ? table : new TableReport(table.name(), Rung.UNKNOWN, why, 0);
  }

  /** Why values live only for seconds; null while the feed runs. */
  public @Nullable String obstacle() {
    return board.isProven(BoardStamp.UNPROVEN_MS)
        ? null
        : "the feed is down"
            + Optional.ofNullable(feed).map(Feed::failure).map(why -> ": " + why).orElse("");
  }

  @Override
  public LoadTrace begin(String cache) {
    return new Recording(this, cache);
  }

  @Override
  public byte[] versionKey() {
    return board.versionKey();
  }

  @Override
  public CompletableFuture<?> catchUp(byte @Nullable [] version) {
    return board.catchUp(version);
  }

  @Override
  public @Nullable Stamp read(byte[] bytes) {
    return BoardStamp.read(board, bytes);
  }

  @Override
  public boolean hasUncommittedWrites() {
    for (WatchedConnection connection : WatchedConnection.ofThisThread()) {
      if (connection.hasUncommitted(
          written -> board.mirror().wished().stream().anyMatch(written::includes))) {
        return true;
      }
    }
    return false;
  }

  @Override
  public boolean awaitCommits() {
    return waits.awaitAll(AUDIT_PATIENCE);
  }

  /** Takes up its part in the feed, at first or after a {@link #pause}. */
  public synchronized void resume() {
    if (feed == null) {
      board.setPolling(true);
      feed = feeds.get();
    }
  }

  /**
   * Leaves the feed while Redis can still be reached. If this instance reads it, it goes on for a
   * moment until another does, and if none will, it undoes what it did in the database.
   */
  public synchronized void pause() {
    Optional.ofNullable(feed).ifPresent(running -> Futures.awaitQuietly(running.close(), FAREWELL));
    feed = null;
    board.setPolling(false);
  }

  @Override
  public void close() {
    pause();
    analyst.close();
    board.close();
  }
}
