package dev.keepwarm.feed.postgres;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.DatabaseLog;
import dev.keepwarm.feed.Echo;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** PostgreSQL's logical replication, through a publication and a temporary slot. */
public final class PostgresLog implements DatabaseLog {
  private static final Logger log = LoggerFactory.getLogger(PostgresLog.class);
  private static final Duration SLOT_PATIENCE = ofSeconds(60);

  /** A slot keeps all the log since the oldest open transaction began to write. */
  private static final long MAX_LOG_BYTES = 4L << 30;

  /** How often it asks where a new connection leads, and how the slot and the server are. */
  private static final long INSPECTION_MS = 5_000;

  private static final String DATABASE =
      "select system_identifier || ' ' || current_database() from pg_control_system()";

  private final Connector primary;
  private final @Nullable Connector replica;
  private final Clock clock;
  private final Session session;

  /** Where the loads go, if that is PostgreSQL. It is the same session unless they go elsewhere. */
  private final Session loads;

  private final Publication publication;
  private final boolean servesTheLoads;
  private final String primaryServer;
  private final String server;

  /** By table, the publication's entries from before the slot. */
  private final Map<Long, Set<String>> entriesAtStart = new HashMap<>();

  private final Map<Long, Delivery> deliveries = new HashMap<>();
  private Watchlist watchlist = new Watchlist();
  private Answers answers;

  /** The digest of the rows that were watched when the present answers were begun. */
  private String digest = "";

  private Watchlist digested = new Watchlist();
  private @Nullable Snapshot lookedAt;
  private int beatsSinceLook;
  private long inspectedAt;
  private volatile @Nullable ChangeStream stream;
  private volatile boolean aborted;

  /** {@code replica} is the other PostgreSQL that the caches are loaded from, if there is one. */
  public static PostgresLog open(
      Connector primary, @Nullable Connector replica, Namespace namespace, Clock clock)
      throws SQLException {
    Session session = new Session(primary);
    Session loads = session;
    try {
      loads = replica == null ? session : new Session(replica);
      return new PostgresLog(primary, replica, session, loads, namespace, clock);
    } catch (SQLException e) {
      session.close();
      loads.close();
      throw e;
    }
  }

  private PostgresLog(
      Connector primary,
      @Nullable Connector replica,
      Session session,
      Session loads,
      Namespace namespace,
      Clock clock)
      throws SQLException {
    this.primary = primary;
    this.replica = replica;
    this.session = session;
    this.loads = loads;
    this.clock = clock;
    publication = new Publication(session, Publication.nameOf(namespace));
    primaryServer = session.server();
    server = loads.server();
    // A copy that has been promoted keeps the identifier.
    servesTheLoads =
        replica == null
            || (session.text(DATABASE).equals(loads.text(DATABASE))
                && (machineOf(primaryServer).equals(machineOf(server))
                    || loads.holds("select pg_is_in_recovery()")));
    answers = new Answers(catalogueSession(), watchlist);
    inspectedAt = clock.nanos();
  }

  private static String machineOf(String server) {
    return server.substring(0, server.indexOf('/'));
  }

  private Session catalogueSession() {
    return servesTheLoads ? loads : session;
  }

  @Override
  public boolean servesTheLoads() {
    return servesTheLoads;
  }

  @Override
  public String server() {
    return server;
  }

  @Override
  public boolean hasNewDefinitions() throws SQLException {
    Snapshot before = lookedAt;
    Snapshot now = Snapshot.of(session);
    boolean isQuiet = replica == null && before != null && now.follows(before, beatsSinceLook);
    lookedAt = now;
    beatsSinceLook = 0;
    boolean isWatched = watchlist.isLike(digested);
    if (isQuiet && isWatched) {
      return false;
    }
    String latest = watchlist.digest(session) + (replica == null ? "" : watchlist.digest(loads));
    if (isWatched && latest.equals(digest)) {
      return false;
    }
    // Whatever changes after this digest shows in the next, as long as it is on the list.
    digest = latest;
    digested = watchlist;
    watchlist = new Watchlist();
    answers = new Answers(catalogueSession(), watchlist);
    deliveries.clear();
    if (stream != null) {
      requireFit();
    }
    return true;
  }

  @Override
  public Definitions definitions() {
    return new PostgresCatalogue(answers);
  }

  @Override
  public long start(Collection<Table> tables, long resumeAt) throws SQLException {
    throwIf(publication.obstacle());
    publication.create();
    ChangeStream opened = connect();
    opened.execute(publication.locking(tables));
    for (Table table : tables) {
      entriesAtStart.put(table.id(), entriesOf(publication.publish(table, true)));
    }
    // A new slot waits for the earlier writers, whose changes were not published.
    return opened.start(publication.name(), SLOT_PATIENCE);
  }

  private ChangeStream connect() throws SQLException {
    ChangeStream opened;
    try {
      opened = new ChangeStream(primary);
    } catch (SQLException e) {
      throw new SQLException(
          "no replication connection can be made; behind a pooler the feed needs a direct address, so give it one (follow.origin, or keepwarm.feed.url)",
          e);
    }
    stream = opened;
    if (aborted) {
      throw new SQLException("the reader has been stopped");
    }
    return opened;
  }

  @Override
  public @Nullable String obstacleTo(Table table) throws SQLException {
    return publication.obstacle(table);
  }

  @Override
  public @Nullable String warningOf(Table table) throws SQLException {
    return publication.mayUnpublish(table)
        ? null
        : "this role cannot take "
            + table
            + " out of publication "
            + publication.name()
            + " and put it back. Take it out before a migration replaces its primary key, or its updates will fail";
  }

  @Override
  public void requireSetUp() throws SQLException {
    throwIf(publication.obstacle());
  }

  @Override
  public void rehearse(Duration patience) throws SQLException {
    throwIf(publication.obstacle());
    boolean isOwn = !publication.exists();
    Publication used =
        isOwn ? new Publication(session, "keepwarm_" + Text.stamp(UUID.randomUUID())) : publication;
    used.create();
    try (ChangeStream opened = connect()) {
      opened.start(used.name(), patience);
      emit(opened.slot);
      Echo.await(this, opened.slot, patience, clock);
    } finally {
      if (isOwn) {
        used.drop();
      }
    }
  }

  private static Set<String> entriesOf(List<Parts.Part> parts) {
    return parts.stream().map(Parts.Part::entry).filter(Objects::nonNull).collect(toSet());
  }

  @Override
  public Delivery deliveryOf(Table table) throws SQLException {
    Delivery known = deliveries.get(table.id());
    if (known != null && known.obstacle() == null) {
      return known;
    }
    Set<String> atStart = entriesAtStart.get(table.id());
    List<Parts.Part> parts = atStart == null ? List.of() : publication.publish(table, false);
    Delivery now =
        new Delivery(
            Text.stamp(new TreeSet<>(entriesOf(parts))),
            publication.obstacle(table, parts, true),
            atStart == null || !atStart.containsAll(entriesOf(parts)));
    deliveries.put(table.id(), now);
    return now;
  }

  @Override
  public boolean poll(Listener listener, int waitMs) throws SQLException {
    return requireNonNull(stream).poll(listener, waitMs);
  }

  @Override
  public void beat(String content) throws SQLException {
    requireNonNull(stream).acknowledge();
    if (clock.millisSince(inspectedAt) >= INSPECTION_MS) {
      inspect();
      inspectedAt = clock.nanos();
    }
    emit(content);
  }

  private void emit(String content) throws SQLException {
    session.text(
        "select pg_logical_emit_message(true, ?, ?::text)", PgOutput.HEARTBEAT_PREFIX, content);
    beatsSinceLook++;
  }

  private void inspect() throws SQLException {
    requireFit();
    throwIf(
        session.holds(
                "select pg_current_wal_lsn() - restart_lsn > ?::numeric from pg_replication_slots where slot_name = ?",
                MAX_LOG_BYTES,
                requireNonNull(stream).slot)
            ? "the slot held over 4 GiB of log, and was given up; look for a long transaction"
            : null);
    // One address may have several replicas, of which the feed proves the one that it has reached.
    throwIf(
        leadsElsewhere(primary, primaryServer::equals)
                || (replica != null
                    && leadsElsewhere(
                        replica, other -> server.endsWith(other.substring(other.indexOf('/')))))
            ? "new connections reach another server, or have another search_path"
            : null);
    publication.prune(0, false);
  }

  /** A server that takes no new connection says nothing of where they would lead. */
  private static boolean leadsElsewhere(Connector connector, Predicate<String> isSame) {
    try (Session fresh = new Session(connector)) {
      return !isSame.test(fresh.server());
    } catch (SQLException full) {
      return false;
    }
  }

  private void requireFit() throws SQLException {
    throwIf(publication.obstacle());
    throwIf(publication.exists() ? null : "the publication has been dropped");
  }

  private static void throwIf(@Nullable String obstacle) throws SQLException {
    if (obstacle != null) {
      throw new SQLException(obstacle);
    }
  }

  /** A commit that waits for a synchronous standby is in the feed before queries see it. */
  @Override
  public boolean isVisible(Collection<Long> transactions, long position) throws SQLException {
    return (transactions.isEmpty() || transactions.stream().allMatch(Snapshot.of(session)::sees))
        && (replica == null
            || loads.holds(
                "select case when pg_is_in_recovery() then pg_last_wal_replay_lsn() > ?::pg_lsn else true end",
                LogSequenceNumber.valueOf(position).asString()));
  }

  @Override
  public void abort() {
    aborted = true;
    Optional.ofNullable(stream).ifPresent(ChangeStream::close);
  }

  @Override
  public void retire() throws SQLException {
    ChangeStream own = stream;
    List<String> left = own == null ? List.of() : publication.prune(own.pid, true);
    if (!left.isEmpty()) {
      log.warn(
          "These tables are locked, and so stay in publication {}. Take them out before a migration replaces a primary key: {}",
          publication.name(),
          left);
    }
  }

  @Override
  public void close() throws SQLException {
    abort();
    try (session) {
      loads.close();
    }
  }
}
