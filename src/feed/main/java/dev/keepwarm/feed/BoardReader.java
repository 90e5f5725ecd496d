package dev.keepwarm.feed;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.feed.board.Board;
import dev.keepwarm.feed.board.Bulletin;
import dev.keepwarm.feed.index.Effects;
import dev.keepwarm.feed.index.TableRule;
import dev.keepwarm.feed.reads.Table;
import io.lettuce.core.RedisException;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads one log onto a {@link Board}. Changes are passed on only once a load would see them.
 *
 * <p>Twice a second it looks at the definitions and sends a heartbeat, which proves values once it
 * has come through. A writer's ticket gets a heartbeat at once, which serves it.
 */
final class BoardReader implements LogReader {
  private static final Logger LOG = LoggerFactory.getLogger(BoardReader.class);
  private static final long PROOF_MS = 500;
  private static final long HANDOVER_PROOF_MS = 50;
  private static final long GATHERED_MS = 5;

  /** A change is most often followed by its writer's ticket, so for a while it looks for one. */
  private static final long LIVELY_MS = 50;

  private static final int IDLE_WAIT_MS = 10;

  /** A remedy, such as a grant, need not show in the definitions. */
  private static final long RECHECK_MS = 5_000;

  /** A log that is not read is kept, so one that is this far behind is given up. */
  private static final long MAX_BEHIND_MS = 300_000;

  /** A heartbeat on its way. Only one that follows a look at the definitions has statuses. */
  private record Beat(long nanos, long ticket, long at, @Nullable Map<String, String> statuses) {}

  private final String id;
  private final Board board;
  private final Clock clock;
  private final Transactions<WishedRelations> transactions;
  private final Deque<Beat> beats = new ArrayDeque<>();
  private final Set<String> altered = new HashSet<>();
  private WishedRelations relations = WishedRelations.NONE;
  private Map<String, String> published = Map.of();
  private long from;
  private long turn;
  private long ticket;
  private long askedAt;
  private long provedAt;
  private long describedAt;
  private long passedOnAt;
  private long changedAt;
  private long heardAt;
  private boolean waits;
  private volatile boolean wasInCharge;
  private volatile boolean needsSuccessor;

  BoardReader(String id, Board board, Clock clock) {
    this.id = id;
    this.board = board;
    this.clock = clock;
    transactions = new Transactions<>(id);
  }

  @Override
  public void start(ChangeLog log) throws SQLException {
    await(board.refresh());
    var unused = log.hasNewDefinitions();
    Map<String, Set<List<String>>> wishes = board.mirror().wishes();
    List<Table> tables =
        WishedRelations.read(wishes, log, table -> new ChangeLog.Delivery("", null, false))
            .rules()
            .stream()
            .map(TableRule::table)
            .toList();
    from = log.start(tables, await(board.reached(log.server())));
    heardAt = clock.nanos();
    askedAt = heardAt;
    passedOnAt = heardAt;
    changedAt = heardAt;
    var unusedAgain = log.hasNewDefinitions();
    describe(log, wishes);
    published = relations.statuses;
    prove(log);
  }

  @Override
  public void step(ChangeLog log) throws SQLException {
    boolean isLively =
        !beats.isEmpty()
            || !transactions.committed().isEmpty()
            || clock.millisSince(changedAt) < LIVELY_MS;
    if (clock.millisSince(provedAt) >= (wasInCharge ? PROOF_MS : HANDOVER_PROOF_MS)) {
      prove(log);
    } else if (wasInCharge
        && beats.isEmpty()
        && clock.millisSince(askedAt) >= (isLively ? 1 : IDLE_WAIT_MS)) {
      serveTickets(log);
    }
    if (waits) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(1));
    } else {
      log.poll(transactions, isLively || !beats.isEmpty() ? 1 : IDLE_WAIT_MS);
    }
    Transactions.Batch<WishedRelations> batch = transactions.committed();
    if (!batch.effects.isEmpty()) {
      changedAt = clock.nanos();
    } else if (batch.heartbeat == null) {
      passedOnAt = clock.nanos();
    }
    if (batch.heartbeat != null
        || (!batch.isEmpty() && clock.millisSince(passedOnAt) >= GATHERED_MS)) {
      waits = !log.isVisible(batch.transactions, batch.position);
      if (!waits) {
        publish(batch, log.server());
        transactions.passedOn();
        passedOnAt = clock.nanos();
      }
    }
  }

  private void serveTickets(ChangeLog log) throws SQLException {
    long latest = await(board.latestTicket());
    askedAt = clock.nanos();
    if (latest > ticket) {
      ticket = latest;
      changedAt = askedAt;
      beat(log, 0, null);
    }
  }

  private void prove(ChangeLog log) throws SQLException {
    if (clock.millisSince(heardAt) > MAX_BEHIND_MS) {
      throw new SQLException("the feed fell " + Text.ofMillis(MAX_BEHIND_MS) + " behind");
    }
    provedAt = clock.nanos();
    long at = board.millis();
    ticket = await(board.latestTicket());
    Map<String, Set<List<String>>> wishes = board.mirror().wishes();
    if (log.hasNewDefinitions()
        || !wishes.equals(relations.wishes)
        || (!relations.obstacles.isEmpty() && clock.millisSince(describedAt) >= RECHECK_MS)) {
      describe(log, wishes);
    }
    beat(log, at, relations.statuses);
  }

  private void describe(ChangeLog log, Map<String, Set<List<String>>> wishes) {
    WishedRelations before = relations;
    relations = WishedRelations.read(wishes, log, log::deliveryOf);
    describedAt = clock.nanos();
    altered.addAll(relations.alteredSince(before));
    transactions.route(List.of(relations));

    transactions.distrust(
        relations,
        table ->
            !Objects.equals(
                before.statuses.get(table.name()), relations.statuses.get(table.name())));
    needsSuccessor = relations.needsRestart();
    if (!needsSuccessor) {
      relations.obstacles.forEach(
          (name, why) -> {
            if (!why.equals(before.obstacles.get(name))) {
              LOG.warn("Values that read {} live only for seconds: {}", name, why);
            }
          });
    }
  }

  private void beat(ChangeLog log, long at, @Nullable Map<String, String> statuses)
      throws SQLException {
    Beat beat = new Beat(clock.nanos(), ticket, at, statuses);
    beats.add(beat);
    log.beat(transactions.heartbeat(beat.nanos()));
  }

  private void publish(Transactions.Batch<WishedRelations> batch, String server)
      throws SQLException {
    Set<String> changed = new HashSet<>();
    Set<String> barred = new HashSet<>(altered);
    Set<String> tokens = new HashSet<>();
    for (Map<Long, Effects> tables : batch.effects.values()) {
      for (Effects effects : tables.values()) {
        if (effects.isWhole() || tokens.size() + effects.tokens.size() > Effects.FLOOD) {
          barred.add(effects.rule.table().name());
        } else {
          changed.add(effects.rule.table().name());
          tokens.addAll(effects.tokens);
        }
      }
    }
    Mark heard = requireNonNullElse(batch.heartbeat, Mark.NONE);
    Beat beat = batch.heartbeat == null ? new Beat(0, 0, 0, null) : takeBeatsUpTo(heard);
    if (beat.statuses() != null && !beat.statuses().equals(published)) {
      published = beat.statuses();
      from = Math.max(from, heard.position());
    }
    boolean isInCharge =
        await(
            board.publish(
                new Bulletin(
                    id,
                    turn++,
                    wasInCharge,
                    server,
                    from,
                    heard.position(),
                    beat.ticket(),
                    beat.at(),
                    beat.statuses(),
                    changed,
                    barred),
                tokens));
    altered.clear();
    if (isInCharge) {
      wasInCharge = true;
    }
  }

  /** As one, with the latest ticket and the latest statuses among them. */
  private Beat takeBeatsUpTo(Mark heard) {
    heardAt = heard.nanos();
    Beat all = new Beat(0, 0, 0, null);
    while (!beats.isEmpty() && beats.getFirst().nanos() - heard.nanos() <= 0) {
      Beat next = beats.remove();
      all =
          next.statuses() != null
              ? next
              : new Beat(next.nanos(), next.ticket(), all.at(), all.statuses());
    }
    return all;
  }

  private static <T> T await(CompletableFuture<T> step) throws SQLException {
    try {
      return Futures.join(step);
    } catch (RedisException e) {
      throw new SQLException("its changes cannot be passed on", e);
    }
  }

  @Override
  public boolean isCovering() {
    return wasInCharge;
  }

  @Override
  public boolean needsSuccessor() {
    return needsSuccessor;
  }
}
