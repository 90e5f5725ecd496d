package dev.keepwarm.feed.jdbc;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.model.LoadTrace;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.feed.TableReport;
import dev.keepwarm.feed.board.Board;
import dev.keepwarm.feed.board.BoardStamp;
import dev.keepwarm.feed.board.Mirror;
import dev.keepwarm.feed.board.Moment;
import dev.keepwarm.feed.board.Status;
import dev.keepwarm.feed.index.RowsRead;
import dev.keepwarm.feed.reads.Rung;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What one load has read so far. */
public final class Recording implements LoadTrace {
  private static final int MAX_TOKENS = 2_000;

  /** What it has read of one table or view. */
  private static final class Dependency {
    final Set<String> tokens = new HashSet<>();
    final Set<List<String>> shapes = new HashSet<>();
    final Set<String> forms = new HashSet<>();
    boolean isView;
    @Nullable String whole;
  }

  final FollowedDatabase database;
  private final String cache;
  private final Board board;

  @GuardedBy("this")
  private final Map<String, Dependency> dependencies = new TreeMap<>();

  @GuardedBy("this")
  private Moment since;

  @GuardedBy("this")
  private long oldestDoubtAt = Long.MAX_VALUE;

  @GuardedBy("this")
  private Written uncommitted = Written.NOTHING;

  @GuardedBy("this")
  private @Nullable String doubt;

  @GuardedBy("this")
  private @Nullable String spoiled;

  @GuardedBy("this")
  private boolean isOld;

  @GuardedBy("this")
  private boolean isWithheld;

  Recording(FollowedDatabase database, String cache) {
    this.cache = cache;
    this.database = database;
    board = database.board;
    since = board.moment();
  }

  /** A statement reads these rows. It sees every commit from before the {@code snapshot}. */
  synchronized void note(Analysis analysis, List<RowsRead> rows, Moment snapshot) {
    since = since.orEarlier(snapshot);
    Optional.ofNullable(analysis.reads().doubt()).ifPresent(this::doubt);
    analysis
        .forms()
        .forEach(
            (name, form) -> {
              Dependency dependency = of(name);
              dependency.forms.add(form);
              dependency.isView = rows.stream().noneMatch(each -> each.table().name().equals(name));
            });
    for (RowsRead each : rows) {
      of(each.table().name()).shapes.addAll(each.shapes());
      add(each.table().name(), each.tokens(), each.whole());
    }
  }

  /** Its statements may see these writes, which are not committed. */
  synchronized void noteUncommitted(Written written) {
    uncommitted = uncommitted.and(written);
  }

  /** The result is not to be stored, though those who have waited for it may have it. */
  synchronized void withhold(String why) {
    isWithheld = true;
    doubt(why);
  }

  /** Its statements may see a snapshot from before it began. */
  synchronized void noteOld() {
    isOld = true;
  }

  @GuardedBy("this")
  private Dependency of(String relation) {
    return dependencies.computeIfAbsent(relation, first -> new Dependency());
  }

  @GuardedBy("this")
  private void add(String relation, Collection<String> tokens, @Nullable String whole) {
    Dependency dependency = of(relation);
    dependency.tokens.addAll(tokens);
    if (dependency.whole == null) {
      dependency.whole =
          whole == null
                  && dependencies.values().stream().mapToInt(each -> each.tokens.size()).sum()
                      > MAX_TOKENS
              ? "the value reads over " + MAX_TOKENS + " rows"
              : whole;
    }
    if (dependency.whole != null) {
      dependency.tokens.clear();
    }
  }

  @Override
  public synchronized void add(Stamp other) {
    if (!(other instanceof BoardStamp own) || !own.isOn(board)) {
      doubt("it uses a cached value of another database");
      return;
    }
    BoardStamp.Contents inner = own.contents();
    since = since.orEarlier(new Moment(inner.board(), inner.since(), since.millis()));
    isOld |= own.isPrivate();
    if (inner.doubt()) {
      doubt("it uses a cached value that depends on more than can be followed");
      oldestDoubtAt = Math.min(oldestDoubtAt, inner.at());
    }
    inner
        .reads()
        .forEach(
            (relation, tokens) ->
                add(
                    relation,
                    BoardStamp.tokensIn(tokens),
                    tokens.equals(BoardStamp.WHOLE)
                        ? "a cached value that it uses reads all of it"
                        : null));
  }

  @Override
  public synchronized void doubt(String why) {
    doubt = requireNonNullElse(doubt, why);
  }

  @Override
  public synchronized void spoil(String why) {
    spoiled = requireNonNullElse(spoiled, why);
  }

  @Override
  public synchronized Stamp end() {
    Mirror mirror = board.mirror();
    Map<String, String> reads = new TreeMap<>();
    boolean isKnown = !isWithheld;
    if (doubt != null && !uncommitted.isEmpty()) {
      spoil("its transaction has written what it may read");
    }
    for (Map.Entry<String, Dependency> each : dependencies.entrySet()) {
      String name = each.getKey();
      Dependency dependency = each.getValue();
      Status status = mirror.of(name).status();
      if (uncommitted.includes(name)) {
        spoil("its transaction has written to " + name);
      }
      for (String form : dependency.forms) {
        if (status != null && status.obstacle() == null && !status.form().equals(form)) {
          doubt("the feed has another definition of " + name);
          database.analyst.forget(name, form);
        }
      }
      isKnown &= board.isKnownToWriters(name, since);
      boolean byRow =
          dependency.whole == null
              && status != null
              && status.shapes().containsAll(dependency.shapes);
      reads.put(name, byRow ? String.join("", dependency.tokens) : BoardStamp.WHOLE);
    }
    if (doubt != null) {
      // It may have read any table, so every commit of the application's own is to refute it.
      board.wish(Board.ANY_RELATION, List.of());
      isKnown &= board.isKnownToWriters(Board.ANY_RELATION, since);
      reads.put(Board.ANY_RELATION, BoardStamp.WHOLE);
      database.warnOnce("A value of cache " + cache + " lives only for seconds, as " + doubt);
    } else if (reads.isEmpty()) {
      database.warnOnce(
          "A load of cache "
              + cache
              + " ran no statement on its own thread through the followed DataSource, so no change of a row invalidates its value");
    }
    return BoardStamp.of(
        board,
        spoiled == null && isKnown ? since : new Moment("", 0, 0),
        Math.min(oldestDoubtAt, board.millis()),
        doubt != null,
        reads,
        spoiled != null || isOld);
  }

  /**
   * How closely each table is followed for it, when the feed is well. Empty if it ran no statement.
   */
  public synchronized List<TableReport> report() {
    List<TableReport> all = new ArrayList<>();
    dependencies.forEach(
        (name, dependency) -> {
          if (!dependency.isView && !name.equals(Board.ANY_RELATION)) {
            all.add(
                new TableReport(
                    name, dependency.whole == null ? Rung.ROWS : Rung.TABLE, dependency.whole, 0));
          }
        });
    if (doubt != null) {
      all.add(new TableReport(TableReport.ANYTHING_ELSE, Rung.UNKNOWN, doubt, 0));
    }
    return all;
  }

  /** The load may use what this thread's connections have read since it took them. */
  public void addEarlierReads() {
    WatchedConnection.ofThisThread().forEach(connection -> connection.replay(this));
  }
}
