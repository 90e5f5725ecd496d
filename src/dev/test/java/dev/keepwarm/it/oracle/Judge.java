package dev.keepwarm.it.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.it.oracle.Fleet.Held;
import dev.keepwarm.it.oracle.Fleet.Slot;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Compares cached values with the database's answers, once a round has been applied. */
final class Judge {
  /**
   * A round that is over.
   *
   * @param title what finds it again: the seed, the schema and its number
   * @param upheaval whether a gap, a flood or DDL may have left old values for a short while
   * @param truth by cache and key
   */
  record Round(
      String title,
      List<String> changes,
      boolean upheaval,
      List<List<List<String>>> truth,
      Map<String, JsonNode> proofs) {
    List<String> answer(Slot slot) {
      return truth.get(slot.cache()).get(slot.key());
    }
  }

  private final List<Query> queries;
  private final Map<Relation, String> views;
  private final Tally tally;
  private final boolean provenOnly;
  private final Set<String> reported = new HashSet<>();

  /** With {@code provenOnly}, a cache with no epoch has promised nothing. */
  Judge(List<Query> queries, Map<Relation, String> views, Tally tally, boolean provenOnly) {
    this.queries = queries;
    this.views = views;
    this.tally = tally;
    this.provenOnly = provenOnly;
  }

  /** Counts a check of each value that was held before the round, or is now. */
  void count(Round last, Map<Slot, Held> before, Round round, Map<Slot, Held> now) {
    before.forEach(
        (slot, held) -> {
          if (isJudged(slot, round) && !last.answer(slot).equals(round.answer(slot))) {
            tally.hadToChange++;
          }
        });
    now.forEach(
        (slot, held) -> {
          if (isJudged(slot, round)) {
            tally.checks++;
            tally.survivors += held.isSameAs(before.get(slot)) ? 1 : 0;
          }
        });
  }

  /** Notes what is wrong, and returns the values that the next round should not start with. */
  List<Slot> judge(Round round, Map<Slot, Held> before, Map<Slot, Held> now) {
    List<Slot> spoiled = new ArrayList<>();
    now.forEach(
        (slot, held) -> {
          Query query = queries.get(slot.cache());
          boolean right = Answer.cached(query, held.value()).equals(round.answer(slot));
          if (!right || held.isOnItsWayOut()) {
            spoiled.add(slot);
          }
          if (right || !isJudged(slot, round)) {
            return;
          }
          if (query.hidden() && !hasEpoch(query, round)) {
            tally.excusedAsHidden++;
          } else if (held.isOnItsWayOut() && round.upheaval()) {
            tally.excusedAsLeaving++;
          } else {
            tally.wrong++;
            if (reported.add(query.name())) {
              tally.reports.add(report(round, slot, held, held.isSameAs(before.get(slot))));
            }
          }
        });
    return spoiled;
  }

  private boolean isJudged(Slot slot, Round round) {
    return !provenOnly || hasEpoch(queries.get(slot.cache()), round);
  }

  private static boolean hasEpoch(Query query, Round round) {
    return round.proofs().get(query.name()).hasNonNull("epoch");
  }

  private String report(Round round, Slot slot, Held held, boolean survived) {
    Query query = queries.get(slot.cache());
    StringBuilder text =
        new StringBuilder(
            "%s: cache %s (%s), key '%s'%s"
                .formatted(
                    round.title(),
                    query.name(),
                    query.shape(),
                    cut(query.key(slot.key())),
                    query.describe()));
    // A view reads only earlier ones.
    List<Relation> all = List.copyOf(views.keySet());
    for (int i = all.size() - 1; i >= 0; i--) {
      String name = all.get(i).sql();
      if (text.indexOf(name + " ") >= 0) {
        text.append("\n  view ").append(name).append(", at first: ").append(views.get(all.get(i)));
      }
    }
    text.append(
        "\n  cached:   %s\n  database: %s\n  It was stored %s, and has %d ms to live.%s\n  proof: %s"
            .formatted(
                cut(Answer.cached(query, held.value())),
                cut(round.answer(slot)),
                survived ? "before the round" : "or cut short during or after the round",
                held.ttlMs(),
                held.isOnItsWayOut() ? " There was no gap, flood or DDL." : "",
                round.proofs().get(query.name())));
    round.changes().forEach(change -> text.append("\n    ").append(cut(change)));
    return text.toString();
  }

  private static String cut(Object value) {
    String text = value.toString().replaceAll("(long\\d)\\1{99}", "$1…");
    return text.length() > 600 ? text.substring(0, 600) + "…" : text;
  }
}
