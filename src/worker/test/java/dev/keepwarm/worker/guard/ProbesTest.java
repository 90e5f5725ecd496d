package dev.keepwarm.worker.guard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.worker.records.Problem;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

/** A service whose hot keys the fleet keeps warm, so that it never misses by itself. */
class ProbesTest {
  private static final String SQL = "query: 'select :key'" + GuardModel.WATCHED;
  private static final String HTTP = "path: '/{key}'" + GuardModel.WATCHED;

  enum Deploy {
    ADDED("'name':'a','price':2,'stock':3"),
    REMOVED("'name':'a'"),
    RENAMED("'name':'a','cost':2"),
    RETYPED("'name':'a','price':'2'");

    private final String fields;

    Deploy(String fields) {
      this.fields = fields;
    }
  }

  private static Function<String, byte[]> shaped(String fields) {
    return key -> ("{'id':" + key + "," + fields + "}").replace('\'', '"').getBytes(UTF_8);
  }

  private static GuardModel warm(
      int keys, String fetch, int stepsBetweenReads, int furtherSeconds) {
    GuardModel model = new GuardModel(keys, fetch);
    model.stepsBetweenReads = stepsBetweenReads;
    model.service = shaped("'name':'a','price':2");
    model.origin = model.service;
    model.run(4);
    model.runFor(furtherSeconds * 1_000L, () -> {});
    return model;
  }

  @Property(tries = 40, seed = "1")
  void afterADeployReadersHaveTheServicesShapeWithinThreeTtls(
      @ForAll Deploy deploy,
      @ForAll @IntRange(min = 1, max = 40) int keys,
      @ForAll @IntRange(min = 1, max = 10) int stepsBetweenReads,
      @ForAll @IntRange(max = 30) int seconds) {
    GuardModel model = warm(keys, SQL, stepsBetweenReads, seconds);
    model.service = shaped(deploy.fields);
    model.run(3);

    model.run(
        12,
        () -> {
          assertThat(model.served)
              .allSatisfy((key, value) -> assertThat(value).isEqualTo(model.service.apply(key)));
        });
    model.run(
        6, () -> assertThat(model.findings()).extracting(Problem::kind).containsExactly("form"));

    model.origin = model.service;
    model.stored.clear();
    model.run(3);
    assertThat(model.findings()).isEmpty();
    assertThat(model.stored).hasSizeGreaterThanOrEqualTo(keys);
  }

  @Property(tries = 20, seed = "2")
  void aLoweredTtlIsTheFleetsWithinThreeTtls(
      @ForAll @IntRange(min = 1, max = 40) int keys, @ForAll @IntRange(max = 30) int seconds) {
    GuardModel model = warm(keys, SQL, 1, seconds);
    model.servicesTtlMs = 3_000;
    model.run(3);
    model.run(
        3,
        () ->
            assertThat(model.keys)
                .map(model.redis::get)
                .allMatch(
                    value -> value == null || value.expiresAt() - model.clock.millis() <= 3_500));
    assertThat(model.ttlProblem()).isPresent();
  }

  @Property(tries = 15, seed = "3")
  void aHealthyCacheIsProbedInEveryTwoTtlsAndNotInEach(
      @ForAll @IntRange(min = 1, max = 40) int keys,
      @ForAll @IntRange(min = 1, max = 10) int stepsBetweenReads) {
    GuardModel model = warm(keys, SQL, stepsBetweenReads, 0);
    int misses = model.misses;
    model.run(40);
    assertThat(model.misses - misses).isBetween(20, 32);
    assertThat(model.problems).isEmpty();
    assertThat(model.ttlProblem()).isEmpty();
  }

  @Property(tries = 20, seed = "4")
  void anOriginThatReadsTheCacheCannotKeepAnOldValue(
      @ForAll @IntRange(min = 1, max = 20) int keys,
      @ForAll @IntRange(min = 1, max = 40) int stepsBetweenReads,
      @ForAll @IntRange(max = 40) int seconds) {
    GuardModel model = new GuardModel(keys, HTTP);
    model.stepsBetweenReads = stepsBetweenReads;
    model.service = shaped("'price':0");
    model.origin = model::read;
    model.runFor(30_000 + seconds * 1_000L, () -> {});

    for (int price = 1; price <= 8; price++) {
      model.service = shaped("'price':" + price);
      model.run(7);
      assertThat(model.served)
          .allSatisfy((key, value) -> assertThat(value).isEqualTo(model.service.apply(key)));
    }
    assertThat(model.problems).anyMatch(problem -> problem.contains("reads the cache"));
  }

  @Property(tries = 30, seed = "5")
  void anHonestOriginWhoseRowsSeldomChangeIsNotAccused(
      @ForAll @IntRange(min = 1, max = 20) int keys,
      @ForAll @IntRange(min = 1, max = 40) int stepsBetweenReads,
      @ForAll long seed,
      @ForAll boolean deletes) {
    GuardModel model = new GuardModel(keys, HTTP);
    Random random = new Random(seed);
    Map<String, Integer> prices = new HashMap<>();
    model.stepsBetweenReads = stepsBetweenReads;
    model.service = key -> shaped("'price':" + prices.getOrDefault(key, 0)).apply(key);
    model.origin = model.service;
    model.run(
        100,
        () -> {
          if (random.nextInt(60) == 0) {
            String key = "" + random.nextInt(keys);
            prices.merge(key, 1, Integer::sum);
            if (deletes) {
              model.redis.delete(key);
            }
          }
        });
    assertThat(model.problems).isEmpty();
    assertThat(model.misses).isLessThan(130 + 100 * keys / 4);
  }
}
