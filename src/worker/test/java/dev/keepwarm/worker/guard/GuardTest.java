package dev.keepwarm.worker.guard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.worker.records.Problem;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GuardTest {
  private static final String SQL = "query: 'select :key'";
  private static final String HTTP = "path: '/{key}'";

  private static byte[] json(String text) {
    return text.replace('\'', '"').getBytes(UTF_8);
  }

  /** A row that uses every freedom that healthy data has. */
  private static byte[] healthy(String key, Random random) {
    ObjectNode row = Json.MAPPER.createObjectNode().put("id", Integer.parseInt(key));
    row.put("note", random.nextBoolean() ? null : "text");
    row.set("price", random.nextBoolean() ? row.numberNode(1) : row.numberNode(1.5));
    if (random.nextInt(4) > 0) {
      row.put("discount", 5);
    }
    row.set("address", random.nextBoolean() ? null : row.objectNode().put("city", "Oslo"));
    ObjectNode byId = row.putObject("stock");
    ObjectNode byName = row.putObject("votes");
    ArrayNode lines = row.putArray("lines");
    for (int i = random.nextInt(4); i > 0; i--) {
      byId.putObject(
              random.nextBoolean()
                  ? "" + random.nextInt(999)
                  : new UUID(random.nextLong(), random.nextLong()).toString())
          .put("count", i);
      byName.put(
          List.of("ann", "bob", "cyd", "dee", "eve", "fay", "gus").get(random.nextInt(7)), i);
      ObjectNode line = lines.addObject().put("sku", "a");
      if (random.nextBoolean()) {
        line.put("gift", true);
      }
    }
    return Json.write(row);
  }

  @Property(tries = 150, seed = "1")
  void healthyDataRaisesNoAlarmAndEndsUpWarm(
      @ForAll long seed,
      @ForAll @IntRange(min = 1, max = 30) int keys,
      @ForAll @IntRange(max = 20) int changesInAHundredSeconds,
      @ForAll boolean onlyTheFleetFills,
      @ForAll boolean overHttp,
      @ForAll boolean watched) {
    Random random = new Random(seed);
    GuardModel model =
        new GuardModel(keys, (overHttp ? HTTP : SQL) + (watched ? GuardModel.WATCHED : ""));
    Map<String, byte[]> rows = new HashMap<>();
    model.origin = key -> rows.computeIfAbsent(key, same -> healthy(key, random));
    model.service = onlyTheFleetFills ? null : model.origin;
    model.run(
        15, () -> rows.keySet().removeIf(key -> random.nextInt(100) < changesInAHundredSeconds));
    model.run(3);
    int misses = model.misses;
    int probes = model.probes();
    model.run(3);
    assertThat(model.problems).isEmpty();
    assertThat(model.failures).isEmpty();
    // Only probes cause misses. One may have begun before, and have ended since.
    assertThat(model.misses - misses)
        .isLessThanOrEqualTo(model.probes() - probes + (model.probes() == 0 ? 0 : 1));
    assertThat(model.probes() - probes)
        .isLessThanOrEqualTo((watched ? 3 : 0) + (overHttp ? keys : 0));
  }

  @Property(tries = 40, seed = "2")
  void aShapeThatChangesOnBothSidesEndsUpWarm(
      @ForAll @IntRange(min = 1, max = 12) int keys,
      @ForAll @IntRange(max = 3) int ttlsBetweenSteps,
      @ForAll boolean onlyTheFleetFills) {
    GuardModel model = new GuardModel(keys, SQL);
    for (String fields : List.of("'a':1,'b':2", "'a':1,'b':2,'c':3", "'a':1,'c':3")) {
      Function<String, byte[]> shaped = key -> json("{'id':" + key + "," + fields + "}");
      // A field is added to the workers first, and removed from the readers first.
      if (fields.contains("b")) {
        model.origin = shaped;
        model.restartWorker();
        model.run(model.stored.isEmpty() ? 0 : ttlsBetweenSteps);
      }
      model.service = onlyTheFleetFills ? null : shaped;
      model.redis.delete("0");
      model.run(ttlsBetweenSteps);
      model.origin = shaped;
      model.restartWorker();
      model.run(4);
      assertThat(model.keys)
          .allSatisfy(
              key ->
                  assertThat(model.redis.get(key))
                      .matches(
                          value -> value.own() && Arrays.equals(value.bytes(), shaped.apply(key))));
    }
    assertThat(model.findings()).isEmpty();
    if (ttlsBetweenSteps == 0 || onlyTheFleetFills) {
      assertThat(model.problems).isEmpty();
      assertThat(model.failures).isEmpty();
    }
  }

  @Property(tries = 30, seed = "3")
  void aRealDeletionOfEveryRowRaisesNoAlarm(
      @ForAll @IntRange(min = 1, max = 40) int keys,
      @ForAll boolean onlyTheFleetFills,
      @ForAll boolean invalidatedOverHttp) {
    GuardModel model = new GuardModel(keys, invalidatedOverHttp ? HTTP : SQL);
    AtomicBoolean deleted = new AtomicBoolean();
    model.origin = key -> deleted.get() ? null : json("{'id':" + key + "}");
    model.service = onlyTheFleetFills ? null : model.origin;
    model.run(3);
    deleted.set(true);
    if (invalidatedOverHttp) {
      model.keys.forEach(model.redis::delete);
    }
    model.run(2);
    assertThat(model.problems).isEmpty();
    assertThat(model.failures).isEmpty();
    assertThat(model.absent).hasSize(keys);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
 {'id':1,'price':2} | {'id':1} | have $.price
 {'id':1,'price':2} | {'id':1,'price':'2'} | $.price is a number
 {'first_name':'a','last_name':'b'} | {'firstName':'a','lastName':'b'} | have $.first_name
 {'lines':[{'sku':'a','count':1}]} | {'lines':[{'sku':'a'}]} | $.lines[*].count
 {'stock':{'17':{'count':1}}} | {'stock':{'23':{'count':'1'}}} | $.stock.*.count is a number
 {'value':{'id':1},'createdAt':5,'logicalExpiration':9} | {'value':{'id':1}} | $.createdAt
 {'value':{'id':1},'expires':9} | {'id':1} | have $.value
 [{'id':1}] | {'id':1} | $ is a list
 'tea' | tea | writes JSON, and the origin gives plain text
 a:1:{s:2:'id';i:1;} | {'id':1} | writes PHP serialization, and the origin gives JSON
 a:2:{s:2:'id';i:1;s:5:'price';i:2;} | a:1:{s:2:'id';i:1;} | lacks a name
 """)
  void anotherFormIsNeverStoredAndIsAProblemUntilItIsMended(
      String services, String origins, String named) {
    GuardModel model = new GuardModel(4, SQL);
    model.service = key -> json(services);
    model.origin = key -> json(origins);
    model.keys.forEach(key -> model.redis.set(key, json(services), GuardModel.TTL_MS, false));
    model.rebuild("missing", CheckedCall.Want.AHEAD);
    model.run(12);
    assertThat(model.stored).isEmpty();
    assertThat(model.findings())
        .singleElement()
        .extracting(Problem::cause)
        .asString()
        .contains(named);

    model.origin = model.service;
    model.run(3);
    assertThat(model.findings()).isEmpty();
    assertThat(model.keys).allMatch(key -> model.redis.get(key).own());
  }

  @Test
  void aQueryThatLosesAFieldIsCaughtThoughTheFleetHoldsEveryKey() {
    GuardModel model = new GuardModel(4, SQL);
    model.service = key -> json("{'id':1,'price':2}");
    model.origin = model.service;
    model.run(20);
    model.stored.clear();
    model.origin = key -> json("{'id':1}");
    model.restartWorker();
    model.run(3);
    assertThat(model.stored).isEmpty();
    assertThat(model.findings()).hasSize(1);
  }

  @Test
  void aReaderThatWaitsNeitherOverwritesTheServicesValueNorEndsTheComparison() {
    GuardModel model = new GuardModel(4, SQL);
    model.service = key -> json("{'id':1,'price':2}");
    model.origin = key -> json("{'id':1}");
    model.redis.set("0", model.service.apply("0"), GuardModel.TTL_MS, false);
    model.rebuild("0", CheckedCall.Want.UNUSABLE);
    assertThat(model.stored).isEmpty();

    model.origin = model.service;
    model.run(10);
    model.origin = key -> json("{'id':1}");
    model.rebuild("cold", CheckedCall.Want.WAITED_FOR);
    model.stored.clear();
    model.run(3);
    assertThat(model.stored).isEmpty();
  }

  @Test
  void onceTheServiceLeavesItsMissesToTheFleetItsOldFormIsForgotten() {
    GuardModel model = new GuardModel(4, SQL);
    model.service = key -> json("{'id':1,'price':2}");
    model.origin = model.service;
    model.run(3);
    model.service = null;
    model.origin = key -> json("{'id':1}");
    model.run(3);
    model.run(
        2,
        () ->
            assertThat(model.keys)
                .allMatch(key -> model.redis.get(key).expiresAt() - model.clock.millis() > 500));
    assertThat(model.problems).isEmpty();
    assertThat(model.failures).isEmpty();
  }

  @Test
  void aServiceAndItsOriginCanMoveToAnotherFormatTogether() {
    GuardModel model = new GuardModel(4, HTTP);
    model.service = key -> json("{'id':" + key + "}");
    model.origin = model.service;
    model.run(3);
    model.service = key -> json("\u0001" + key);
    model.origin = model.service;
    model.run(5);
    assertThat(model.findings()).isEmpty();
    assertThat(model.keys).allMatch(key -> model.redis.get(key).own());
  }

  @Test
  void aPageThatWasTakenForTheFirstValuesDoesNotKeepRealOnesOut() {
    GuardModel model = new GuardModel(4, HTTP);
    model.origin = key -> json("<html>Back soon</html>");
    model.run(1);
    model.origin = key -> json("{'id':" + key + ",'status':'paid','total':2}");
    model.run(3);
    assertThat(model.keys)
        .allMatch(key -> Arrays.equals(model.redis.get(key).bytes(), model.origin.apply(key)));
  }

  @Test
  void formCheckCanBeTurnedOff() {
    GuardModel model = new GuardModel(2, SQL + ", formCheck: false");
    model.service = key -> json("{'id':1,'price':2}");
    model.origin = key -> json("other");
    model.run(2);
    assertThat(model.stored).isNotEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
 {'id':KEY} | <html>Back soon</html>
 {'id':KEY} | Service Unavailable
 {'id':KEY} | ``
 {'id':KEY} | {'error':'down','request':'KEY'}
 {'id':KEY} | {'closed':true}
 [KEY] | {'message':'down'}
          {'id':KEY,'status':'paid','total':2} | {'status':'maintenance'}
 text KEY | <h1>Back soon</h1>
 <p>KEY</p> | <!doctype html><title>Back soon</title>
 """)
  void anAnswerThatIsUnlikeTheFleetsOwnValuesIsAFailedLoad(String usual, String odd) {
    GuardModel model = new GuardModel(5, HTTP);
    model.origin = key -> json(usual.replace("KEY", key));
    model.run(2);
    model.stored.clear();
    model.origin = key -> json(odd.replace("KEY", key));
    model.run(20);
    assertThat(model.stored).isEmpty();
    assertThat(model.findings()).hasSize(1);
    model.origin = key -> json(usual.replace("KEY", key));
    model.run(1);
    assertThat(model.findings()).isEmpty();
    assertThat(model.keys).allMatch(key -> model.redis.get(key) != null);
  }

  @Test
  void aQueryThatFindsNoRowsWhileTheServiceDoesIsFailing() {
    GuardModel model = new GuardModel(3, SQL);
    model.service = key -> json("{'id':1}");
    model.origin = key -> null;
    model.run(4);
    assertThat(model.absent).isEmpty();
    assertThat(model.findings()).singleElement().extracting(Problem::kind).isEqualTo("no-rows");
  }

  @Test
  void rowsThatVanishBehindA404AreBelievedInTheEnd() {
    GuardModel model = new GuardModel(3, HTTP);
    model.origin = key -> json("{'id':1}");
    model.run(2);
    model.origin = key -> null;
    model.run(3);
    assertThat(model.absent).isEmpty();
    model.run(3);
    assertThat(model.absent).hasSize(3);
    assertThat(model.findings()).isEmpty();
  }

  @Test
  void aValueTooLargeToReadWholeIsComparedByItsStart() {
    String items =
        Stream.generate(() -> "{'sku':'a','count':1}")
            .limit(30_000)
            .collect(joining(",", "[", "]"));
    GuardModel model = new GuardModel(1, SQL);
    model.service = key -> json("{'id':1,'lines':" + items + ",'last':1}");
    model.origin = key -> json("{'lines':" + items + "}");
    model.run(2);
    assertThat(model.stored).isEmpty();
    model.origin = model.service;
    model.run(2);
    assertThat(model.stored).isNotEmpty();
  }

  @Test
  void aLargeValueThatTheServiceWouldCompressTooIsStored() throws IOException {
    ByteArrayOutputStream large = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(large)) {
      out.write(json("a long text"));
    }
    GuardModel model = new GuardModel(4, HTTP);
    model.origin = key -> key.equals("large") ? large.toByteArray() : json("text " + key);
    model.service = model.origin;
    model.run(2);

    model.rebuild("large", CheckedCall.Want.WAITED_FOR);
    assertThat(model.failures).isEmpty();
    assertThat(model.redis.get("large").bytes()).isEqualTo(large.toByteArray());
  }
}
