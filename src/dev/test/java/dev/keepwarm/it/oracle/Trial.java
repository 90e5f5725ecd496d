package dev.keepwarm.it.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.it.oracle.Changes.Upheaval;
import dev.keepwarm.it.oracle.Fleet.Held;
import dev.keepwarm.it.oracle.Fleet.Slot;
import dev.keepwarm.it.oracle.Judge.Round;
import dev.keepwarm.it.support.TestEnvironment;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One schema and its caches, on servers of their own, through rounds of changes. */
final class Trial {
  private static final int TABLES_A_ROUND = 3;
  private static final int CHANGES_A_ROUND = 8;
  private static final int ROUNDS_AN_UPHEAVAL = 6;

  /** Loads take most of a run's time, and would mostly go to caches that lose everything. */
  private static final int RELOADS_A_CACHE = 12;

  private final String title;
  private final Tally tally;
  private final Dice dice;
  private final Database db;
  private final List<Query> queries;
  private final Changes changes;
  private final Fleet fleet;
  private final Judge judge;
  private final List<Slot> slots;

  private Round last;
  private Map<Slot, Held> held = Map.of();
  private List<String> senders;
  private boolean shaken;

  Trial(
      TestEnvironment env,
      String url,
      String title,
      Dice dice,
      int caches,
      boolean listed,
      Tally tally)
      throws SQLException, InterruptedException {
    this.title = title;
    this.tally = tally;
    this.dice = dice;

    db = env.own(new Database(url, dice.dialect));
    Schema schema = new Schema(db, dice.fork());
    queries = Queries.generate(schema, db, dice.fork(), caches);
    changes = new Changes(schema, db, dice.fork());
    judge = new Judge(queries, schema.views, tally, listed);
    fleet = new Fleet(env, url, queries, listed);
    Map<String, JsonNode> proofs = proofs();
    slots =
        fleet.slots().stream()
            .filter(s -> !listed || proofs.get(queries.get(s.cache()).name()).hasNonNull("epoch"))
            .toList();
  }

  /** Takes its upheavals from the front of the list, and puts them at the back. */
  void run(int rounds, List<Upheaval> upheavals) throws SQLException, InterruptedException {
    senders = db.senders();
    // A cache that has just gained its feed has had a gap.
    shaken = true;
    last = new Round(title + ", first loads", List.of(), true, db.answers(queries), proofs());
    refill(Map.of(), Integer.MAX_VALUE);
    for (int number = 1; number <= rounds; number++) {
      changes.startRound(TABLES_A_ROUND);
      boolean upheaval = number % ROUNDS_AN_UPHEAVAL == 4;
      String name = title + ", round " + number;
      if (upheaval) {
        name += ", with " + upheavals.get(0);
        upheavals.add(upheavals.get(0));
        changes.make(upheavals.remove(0));
      }
      boolean racing = number % 3 == 0;
      if (racing) {
        race();
      } else {
        for (int i = 0; i < CHANGES_A_ROUND; i++) {
          changes.transaction();
        }
      }
      name += racing ? ", racing" : "";
      try {
        finish(name, upheaval);
      } catch (RuntimeException | AssertionError e) {
        throw new AssertionError(name + " did not end, after " + changes.log(), e);
      }
    }
    tally.add(last.proofs().values());
  }

  private Map<String, JsonNode> proofs() {
    return fleet.awaitProofs(System.currentTimeMillis());
  }

  /**
   * Finds, inside an open transaction, the very values that it will change. It has those loaded
   * again, and commits when some have arrived and others are on their way.
   */
  private void race() throws SQLException, InterruptedException {
    changes.begin(CHANGES_A_ROUND);
    List<List<List<String>>> coming = db.answers(queries);
    List<Slot> doomed =
        dice.fork()
            .shuffled(
                slots.stream()
                    .filter(s -> !coming.get(s.cache()).get(s.key()).equals(last.answer(s)))
                    .toList());
    int awaited = Math.min(100, doomed.size()) * (1 + dice.below(6)) / 10;
    List<Slot> watched = doomed.subList(0, Math.min(100, doomed.size()));
    fleet.drop(doomed);
    fleet.ask(doomed);
    long deadline = System.nanoTime() + 3_000_000_000L;
    while (fleet.read(watched).size() < awaited && System.nanoTime() < deadline) {
      Thread.sleep(1);
    }
    changes.commit();
    tally.raced += doomed.size();
  }

  private void finish(String name, boolean upheaval) throws SQLException, InterruptedException {
    long committedAt = System.currentTimeMillis();
    List<List<List<String>>> truth = db.answers(queries);
    Map<String, JsonNode> proofs = fleet.awaitProofs(committedAt);
    Map<Slot, Held> now = fleet.read(slots);

    List<String> sending = db.senders();
    boolean gap = !sending.containsAll(senders);
    tally.unprovokedGaps += gap && !upheaval ? 1 : 0;
    senders = sending;
    // What an upheaval sets off may reach into the round after it.
    Round round = new Round(name, changes.log(), upheaval || gap || shaken, truth, proofs);
    shaken = upheaval || gap;

    tally.rounds++;
    judge.count(last, held, round, now);
    last = round;
    refill(now, RELOADS_A_CACHE);
  }

  /**
   * Judges these values, and has missing keys cached again. What is loaded now is judged too, as a
   * load from before the round's changes may be stored late.
   */
  private void refill(Map<Slot, Held> now, int mostOfACache) throws InterruptedException {
    Map<Slot, Held> kept = new HashMap<>(now);
    List<Slot> spoiled = judge.judge(last, held, now);
    fleet.drop(spoiled);
    spoiled.forEach(kept::remove);
    int[] asked = new int[queries.size()];
    List<Slot> wanted = new ArrayList<>();
    for (Slot slot : dice.fork().shuffled(slots)) {
      if (!kept.containsKey(slot) && asked[slot.cache()]++ < mostOfACache) {
        wanted.add(slot);
      }
    }
    // A cache's keys together, so that they share batches.
    wanted.sort(Comparator.comparingInt(Slot::cache));
    Map<Slot, Held> loaded = fleet.fill(wanted);
    tally.loads += loaded.size();
    spoiled = judge.judge(last, Map.of(), loaded);
    fleet.drop(spoiled);
    kept.putAll(loaded);
    spoiled.forEach(kept::remove);
    held = kept;
  }
}
