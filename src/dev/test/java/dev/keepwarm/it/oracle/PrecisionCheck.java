package dev.keepwarm.it.oracle;

import static org.assertj.core.api.SoftAssertions.assertSoftly;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.dev.LocalPostgres;
import dev.keepwarm.it.oracle.Fleet.Held;
import dev.keepwarm.it.oracle.Fleet.Slot;
import dev.keepwarm.it.support.EnvironmentTest;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/**
 * On a shop's everyday queries, {@code follow: auto} loses at most twice the values that an ideal
 * tracker of rows would. That one loses a value if a changed row, before or after its change,
 * satisfies the query's equalities for the key.
 */
class PrecisionCheck extends EnvironmentTest {
  private static final long SEED = Long.getLong("keepwarm.oracle.seed", 1);
  private static final int ROUNDS = 12;
  private static final int CHANGES_A_ROUND = 20;

  private final List<Shop.Cache> caches = Shop.caches();
  private final List<Query> queries = caches.stream().map(Shop.Cache::query).toList();
  private final int[] lost = new int[caches.size()];
  private final int[] ideal = new int[caches.size()];
  private final Tally tally = new Tally();
  private final Judge judge = new Judge(queries, Map.of(), tally, false);
  private final Dice dice = new Dice(SEED, Dialect.POSTGRES);
  private Database db;
  private Fleet fleet;

  @Test
  void everyTableIsFollowedByRowsAndFewValuesAreLostNeedlessly() throws Exception {
    String url = env.own(new LocalPostgres()).url();
    db = env.own(new Database(url, Dialect.POSTGRES));
    Shop.create(db);
    fleet = new Fleet(env, url, queries, false);
    await("an epoch for each cache")
        .until(this::proofs, all -> all.values().stream().allMatch(p -> p.hasNonNull("epoch")));
    for (int round = 1; round <= ROUNDS; round++) {
      play(round);
    }
    for (int i = 0; i < queries.size(); i++) {
      System.out.printf(
          "%-16s lost %4d values; an ideal tracker, %4d%n",
          queries.get(i).name(), lost[i], ideal[i]);
    }

    Map<String, JsonNode> proofs = proofs();
    assertSoftly(
        softly -> {
          softly.assertThat(tally.reports).as("wrong values").isEmpty();
          for (int i = 0; i < queries.size(); i++) {
            Query query = queries.get(i);
            JsonNode proof = proofs.get(query.name());
            List<String> rungs = new ArrayList<>();
            for (JsonNode table : proof.path("tables")) {
              rungs.add(table.path("name").asText() + ": " + table.path("rung").asText());
            }
            softly
                .assertThat(rungs)
                .as("%s", proof)
                .hasSameElementsAs(
                    query.tables().stream().map(table -> "public." + table + ": rows").toList());
            softly.assertThat(lost[i]).as("lost by %s", query.name()).isBetween(1, 2 * ideal[i]);
          }
        });
  }

  private Map<String, JsonNode> proofs() {
    return fleet.awaitProofs(System.currentTimeMillis());
  }

  private void play(int number) throws Exception {
    Map<Slot, Held> before = cacheEveryKey();
    Set<String> touched = new HashSet<>();
    List<String> log = new ArrayList<>();
    while (log.size() < CHANGES_A_ROUND) {
      Shop.Change change = Shop.change(dice);
      List<String> earlier = readers(change);
      if (db.run(change.sql()) > 0) {
        touched.addAll(earlier);
        touched.addAll(readers(change));
        log.add(change.sql());
      }
    }
    Map<String, JsonNode> proofs = proofs();
    Map<Slot, Held> now = fleet.read(fleet.slots());
    before.forEach(
        (slot, held) -> {
          Query query = queries.get(slot.cache());
          Held after = now.get(slot);
          lost[slot.cache()] += held.isSameAs(after) ? 0 : 1;
          ideal[slot.cache()] +=
              touched.contains(query.name() + ":" + query.key(slot.key())) ? 1 : 0;
        });
    String title = "Seed %d, round %d".formatted(SEED, number);
    fleet.drop(
        judge.judge(new Judge.Round(title, log, false, db.answers(queries), proofs), before, now));
  }

  private Map<Slot, Held> cacheEveryKey() throws InterruptedException {
    Map<Slot, Held> held = new HashMap<>(fleet.read(fleet.slots()));
    List<Slot> wanted =
        fleet.slots().stream()
            .filter(slot -> !held.containsKey(slot) || held.get(slot).isOnItsWayOut())
            .toList();
    fleet.drop(wanted.stream().filter(held::containsKey).toList());
    held.putAll(fleet.fill(wanted));
    return held;
  }

  /** The keys, with their caches' names, whose equalities the row satisfies as it is now. */
  private List<String> readers(Shop.Change change) throws SQLException {
    List<String> keys = new ArrayList<>();
    for (Shop.Cache cache : caches) {
      String sql = cache.readers().get(change.table());
      if (sql != null) {
        db.texts(sql + " where " + change.row())
            .forEach(key -> keys.add(cache.query().name() + ":" + key));
      }
    }
    return keys;
  }
}
