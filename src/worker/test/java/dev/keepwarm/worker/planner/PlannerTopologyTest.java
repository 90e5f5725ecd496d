package dev.keepwarm.worker.planner;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.util.Comparator.comparingLong;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.testing.ManualScheduler;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.policy.KeyState;
import dev.keepwarm.worker.policy.ModelValue;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import dev.keepwarm.worker.records.Tally;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.registry.Registry;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Properties;
import java.util.Queue;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyTestDriver;
import org.assertj.core.data.Offset;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The whole topology on a virtual clock, with this test as its rebuilder. */
class PlannerTopologyTest {
  private static final long TTL = 10_000;
  private static final long LOAD = 200;

  @TempDir Path stateDir;
  private final MeterRegistry meters = new SimpleMeterRegistry();
  private final List<RebuildRequest> requests = new ArrayList<>();
  private final Map<String, ModelValue> redis = new HashMap<>();
  private final Queue<RebuildResult> results =
      new PriorityQueue<>(comparingLong(RebuildResult::at));
  private Function<RebuildRequest, RebuildResult> rebuilder =
      request -> value(request.key()).answer(request, now(), LOAD, TTL);
  private final ManualScheduler clock = new ManualScheduler();
  private long now = clock.millis();
  private Registry registry;
  private PlannerContext planner;
  private TopologyTestDriver driver;

  @BeforeEach
  void start() {
    start(100);
  }

  private void start(int maxTrackedKeys) {
    start(maxTrackedKeys, "ttl: 10s");
  }

  private static WorkerConfig config(int maxTrackedKeys, String cacheSettings) {
    return WorkerConfig.parse(
        """
        kafka: {bootstrapServers: "localhost:1"}
        redis: {url: "redis://localhost:1"}
        planner: {maxTrackedKeys: %d}
        origins: {db: {java: {}}}
        caches: {item: {origin: db, %s, keyPattern: '[a-z0-9]+'}}
        """
            .formatted(maxTrackedKeys, cacheSettings),
        Map.of());
  }

  private void start(int maxTrackedKeys, String cacheSettings) {
    WorkerConfig config = config(maxTrackedKeys, cacheSettings);
    registry =
        new Registry(
            config, Map.of("item", Origin.Fetcher.ofJava(keys -> Map.of(), false)), meters, clock);
    Properties settings = new Properties();
    settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDir.toString());
    planner = new PlannerContext(registry, new Planner.Setup(1, cache -> false), clock);
    driver =
        new TopologyTestDriver(
            PlannerTopology.build(config.namespace(), planner),
            settings,
            Instant.ofEpochMilli(now));
  }

  @AfterEach
  void stop() {
    driver.close();
  }

  private long now() {
    return now;
  }

  private ModelValue value(String key) {
    return redis.computeIfAbsent(key, unused -> new ModelValue());
  }

  private void send(String json, long at) {
    driver
        .createInputTopic("keepwarm.access-events", new StringSerializer(), new StringSerializer())
        .pipeInput(null, json, at);
    collect();
  }

  private void read(String key, String fields) {
    send(
        "{\"cache\":\"item\",\"key\":\""
            + key
            + "\""
            + (fields.isEmpty() ? "" : "," + fields)
            + "}",
        now);
  }

  private List<String> output(String topic) {
    return driver
        .createOutputTopic(topic, new StringDeserializer(), new StringDeserializer())
        .readValuesToList();
  }

  private void collect() {
    for (String json : output("keepwarm.rebuild-requests.db")) {
      RebuildRequest request = Json.readOrNull(json.getBytes(UTF_8), RebuildRequest.class);
      requests.add(request);
      Optional.ofNullable(rebuilder.apply(request)).ifPresent(results::add);
    }
  }

  private void pass(long millis) {
    for (long end = now + millis; now < end; ) {
      now += 50;
      clock.pass(50);
      while (!results.isEmpty() && results.peek().at() <= now) {
        RebuildResult result = results.remove();
        driver
            .createInputTopic(
                "keepwarm.rebuild-results", new StringSerializer(), new ByteArraySerializer())
            .pipeInput(result.id().toString(), Json.write(result), now);
      }
      driver.advanceWallClockTime(ofMillis(50));
      collect();
    }
  }

  private void keepReading(String key, String fields, int seconds) {
    for (int second = 0; second < seconds; second++) {
      read(key, fields);
      pass(1_000);
    }
  }

  private List<Long> gaps() {
    return IntStream.range(1, requests.size())
        .mapToObj(i -> requests.get(i).at() - requests.get(i - 1).at())
        .toList();
  }

  private double gauge(String name) {
    return meters.get(name).gauge().value();
  }

  @Test
  void aKeyReadOnceHasNoStateAndNoRequest() {
    read("k", "");
    assertThat(driver.getKeyValueStore("keys").get("item:k")).isNull();
    pass(5 * TTL);
    assertThat(requests).isEmpty();
  }

  @Test
  void aKeyReadFourTimesPerTtlIsWarmFromItsThirdTtl() {
    for (int read = 0; read < 40; read++) {
      if (!value("k").isFresh(now)) {
        assertThat(read).isLessThan(8);
        value("k").load(now, LOAD, TTL);
      }
      read("k", "");
      pass(TTL / 4);
    }
  }

  @Test
  void aKeyWhoseReadsStopIsRebuiltForThreeTtlsAndThenForgotten() {
    long lastReadAt = now;
    read("k", "\"count\":100000");
    pass(4 * TTL + 500);
    assertThat(requests.get(requests.size() - 1).at() - lastReadAt).isBetween(2 * TTL, 3 * TTL);
    assertThat(driver.getKeyValueStore("keys").get("item:k")).isNull();
    assertThat(gauge("keepwarm.keys.tracked")).isZero();
  }

  @Test
  void aWaitingReaderSkipsTheDemandTestAndIsAskedForOnce() {
    IntStream.range(0, 5).forEach(i -> read("k", "\"type\":\"missed\",\"count\":0"));
    assertThat(requests).singleElement().matches(RebuildRequest::waiting);
  }

  @Test
  void failuresBackOffEvenForAWaitingReader() {
    rebuilder = request -> RebuildResult.failed(request, now, 5L, 0, true, "down");
    keepReading("k", "\"type\":\"missed\",\"count\":9", 40);
    assertThat(gaps()).startsWith(550L, 1_050L, 2_050L, 4_050L, 8_050L, 10_050L);
  }

  @Test
  void unansweredRequestsGrowWithTheLogarithmOfAStall() {
    rebuilder = request -> null;
    keepReading("k", "\"count\":9", 600);
    assertThat(requests).hasSizeBetween(5, 9);
  }

  @Test
  void aReportedTtlOnlyMovesATimerEarlier() {
    read("k", "\"count\":100");
    pass(1_000);
    read("k", "\"ttlMs\":999999");
    pass(TTL - 1_000);
    assertThat(requests).hasSize(2);
    read("k", "\"ttlMs\":-2");
    pass(1_000);
    assertThat(requests).hasSize(3);
  }

  @Test
  void oldEventsMakeNoDemand() {
    LongStream.of(3_600_000, 200_000, 31_000)
        .forEach(
            age ->
                send(
                    "{\"cache\":\"item\",\"key\":\"k\",\"type\":\"missed\",\"count\":99999}",
                    now - age));
    pass(TTL);
    assertThat(requests).isEmpty();
  }

  @Test
  void theBoundOnKeysEvictsTheIdleAndKeepsTheHot() {
    read("hot", "\"count\":1000");
    IntStream.range(0, 1_000).forEach(i -> read("idle" + i, "\"count\":2"));
    pass(TTL);
    assertThat(gauge("keepwarm.keys.tracked")).isEqualTo(100);
    assertThat(requests).extracting(RebuildRequest::key).containsExactly("hot", "hot");
  }

  @Test
  void whatIsNotOursIsCountedAndWhatIsMalformedIsDeadLettered() {
    send("{\"cache\":\"other\",\"key\":1,\"count\":99}", now);
    read("NOT-IN-PATTERN", "\"count\":99");
    send("{\"cache\":\"item\"}", now);
    assertThat(requests).isEmpty();
    assertThat(output("keepwarm.dead-letters"))
        .singleElement()
        .asString()
        .contains("\"reason\":\"key is missing\"");
    assertThat(
            Stream.of("unknown-cache", "key-refused", "malformed")
                .map(reason -> meters.counter("keepwarm.events.dropped", "reason", reason).count()))
        .containsOnly(1.0);
    assertThat(planner.unknownCaches()).containsExactly("other");
    pass(61_000);
    assertThat(planner.unknownCaches()).isEmpty();
  }

  @Test
  void theRepartitionRecordKeepsItsLayout() {
    TimedEvent event =
        new TimedEvent(
            new AccessEvent("item", "k", AccessEvent.Type.MISSED, 3, -2L, 7L, null), 258);
    String stored =
        "0102"
            + "0000000000000102"
            + "00000003"
            + "00000007"
            + "fffffffffffffffe"
            + "8000000000000000";
    assertThat(HexFormat.of().formatHex(event.encode())).isEqualTo(stored);
    assertThat(TimedEvent.decode(new KeyId("item", "k"), HexFormat.of().parseHex(stored)))
        .isEqualTo(event);
  }

  @Test
  void aHotKeyGetsIntoATableThatIsFullOfKeysInDemand() {
    IntStream.range(0, 150).forEach(i -> read("k" + i, "\"count\":5"));
    IntStream.range(0, 20).forEach(i -> read("hot", ""));
    assertThat(requests).extracting(RebuildRequest::key).contains("hot");
    assertThat(gauge("keepwarm.keys.tracked")).isEqualTo(100);
  }

  @Test
  void aHotKeysRequestDoesNotQueueBehindAFlood() {
    stop();
    start(10_000);
    Function<RebuildRequest, RebuildResult> answering = rebuilder;
    rebuilder = request -> null;
    IntStream.range(0, 3_000).forEach(i -> read("k" + i, "\"count\":20"));
    read("hot", "\"count\":500");
    assertThat(requests).hasSize(2_001).last().matches(request -> request.key().equals("hot"));
    rebuilder = answering;
    requests.stream().map(answering).forEach(results::add);
    pass(500);
    assertThat(requests).hasSize(3_001);
  }

  @ParameterizedTest
  @CsvSource({"0, 8000, 9000", "5000, 6000, 7000"})
  void aPlannerThatIsBehindAsksForItsHottestKeysEarlier(long lateMs, long minGap, long maxGap) {
    Function<RebuildRequest, RebuildResult> answering = rebuilder;
    rebuilder = request -> request.key().equals("hot") ? answering.apply(request) : null;
    for (int second = 0; second < 40; second++) {
      send("{\"cache\":\"item\",\"key\":\"mild\",\"count\":5}", now - lateMs);
      send("{\"cache\":\"item\",\"key\":\"hot\",\"count\":500}", now - lateMs);
      pass(1_000);
    }
    requests.removeIf(request -> !request.key().equals("hot"));
    assertThat(gaps())
        .hasSizeGreaterThan(2)
        .allSatisfy(gap -> assertThat(gap).isBetween(minGap, maxGap));
  }

  @Test
  void theLastErrorIsKeptInTheStoreAlone() {
    rebuilder = request -> RebuildResult.failed(request, now, 5L, 0, true, "down");
    read("k", "\"count\":9");
    pass(100);
    read("k", "\"count\":9000");
    assertThat(KeyState.errorIn(driver.<String, byte[]>getKeyValueStore("keys").get("item:k")))
        .isEqualTo("down");
    assertThat(KeyState.class.getDeclaredFields())
        .noneMatch(field -> field.getType() == String.class);
  }

  @Test
  void tasksThatGetNoTurnFallSilent() {
    pass(60_000);
    assertThat(planner.heartbeats.longestSilenceMs()).isLessThanOrEqualTo(1_000);
    clock.pass(60_000);
    assertThat(planner.heartbeats.longestSilenceMs()).isGreaterThanOrEqualTo(60_000);
  }

  @Test
  void valuesFromBeforeTheTtlWasCutAreRebuiltWithinOneTtlAndNotAllAtOnce() {
    for (int i = 0; i < 50; i++) {
      value("k" + i).load(now - 1, 0, 3_600_000 + i);
      read("k" + i, "\"count\":100");
    }
    pass(3 * TTL / 4 - 1_000);
    assertThat(requests.size()).isBetween(60, 90);
    pass(TTL / 4 + 1_000);
    assertThat(redis.values()).allMatch(value -> value.freshUntil(now) <= now + TTL);
  }

  @Test
  void aWaitingReaderWhoseClockIsBehindIsServedWhenItAsksAgain() {
    for (int second = 0; second < 2; second++) {
      assertThat(requests).isEmpty();
      send("{\"cache\":\"item\",\"key\":\"k\",\"type\":\"missed\"}", now - 30_000);
      pass(1_000);
    }
    assertThat(requests).singleElement().matches(RebuildRequest::waiting);
  }

  @Test
  void keysInAlwaysWarmOutlastAFloodAndNeedNoReads() {
    stop();
    start(100, "ttl: 10s, alwaysWarm: [home]");
    IntStream.range(0, 300).forEach(i -> read("k" + i, "\"count\":50"));
    pass(8 * TTL);
    assertThat(value("home").isFresh(now)).isTrue();
    assertThat(planner.caches.named("item").tracked).hasValue(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 15})
  void hotKeysAreRankedByTheirLastMinute(int secondsBetweenReports) {
    stop();
    start(100, "ttl: 10m");
    read("idle", "\"count\":1000000");
    read("busy", "\"count\":100");
    for (int second = 0; second < 90; second += secondsBetweenReports) {
      pass(1_000L * secondsBetweenReports);
      read("busy", "\"count\":" + 100 * secondsBetweenReports);
    }
    assertThat(
            KeySurvey.of(planner).caches().get(0).hottest().stream()
                .sorted(WorkerStatus.HotKey.COLDEST_FIRST)
                .map(key -> key.key() + " " + Math.round(key.recentRate())))
        .containsExactly("idle 0", "busy 100");
  }

  /**
   * Two readers report in turn, 100 reads a second in all. A reload takes keys over as a move does.
   */
  @ParameterizedTest
  @CsvSource({"500,500", "1000,14000", "14000,1000", "7500,7500"})
  void aKeyThatIsTakenOverHasTheRightRateOrNone(int firstGapMs, int secondGapMs) {
    stop();
    start(100, "ttl: 10m");
    String report = "\"count\":" + (firstGapMs + secondGapMs) / 20;
    read("busy", report);
    registry.apply(config(100, "ttl: 11m"));
    List<Double> rates = new ArrayList<>();
    for (long end = now + 30_000; now < end; ) {
      for (int gapMs : List.of(firstGapMs, secondGapMs)) {
        pass(gapMs);
        read("busy", report);
        rates.add(KeySurvey.of(planner).caches().get(0).hottest().get(0).recentRate());
      }
    }
    assertThat(rates).last().isNotNull();
    assertThat(rates)
        .filteredOn(Objects::nonNull)
        .allSatisfy(rate -> assertThat(rate).isBetween(100 / 1.5, 100 * 1.5));
  }

  @Test
  void twoCloseReadsOfARareKeyDoNotOutrankASteadyOne() {
    stop();
    start(100, "ttl: 10m, minReadsPerTtl: 0.02");
    for (int second = 0; second < 60; second += 4) {
      pass(4_000);
      read("steady", "\"count\":1");
    }
    read("rare", "\"count\":1");
    pass(400);
    read("rare", "\"count\":1");
    assertThat(
            KeySurvey.of(planner).caches().get(0).hottest().stream()
                .sorted(WorkerStatus.HotKey.COLDEST_FIRST)
                .map(WorkerStatus.HotKey::key))
        .containsExactly("rare", "steady");
  }

  @Test
  void theGainIsWhatALockAloneWouldHaveWaitedAndLoaded() {
    keepReading("k", "\"count\":50", 400);
    Map<Tally, Long> tallies = planner.caches.named("item").tallies();
    // A lock loads once in 10.7 s, and 11 reads wait each time.
    long locksLoads = 37;
    assertThat(tallies.get(Tally.WAITS_SAVED))
        .isCloseTo(11 * locksLoads, Percentage.withPercentage(5));
    assertThat(tallies.get(Tally.LOADS_ADDED)).isCloseTo(requests.size(), Offset.offset(1L));
    assertThat(tallies.get(Tally.LOADS_SAVED)).isCloseTo(locksLoads, Offset.offset(1L));
  }

  @ParameterizedTest
  @CsvSource({"true,0", "false,1"})
  void aChangeIsMissedOnlyIfNoInvalidationFollowsInTime(boolean invalidated, long missed) {
    stop();
    start(100, "ttl: 10s, invalidatedWithin: 3s");
    Function<RebuildRequest, RebuildResult> answering = rebuilder;
    rebuilder =
        request ->
            request.expiresAt() == 0
                ? answering.apply(request)
                : answering.apply(request).withChanged(requests.size() == 2);
    keepReading("k", "\"count\":50", 11);
    if (invalidated) {
      read("k", "\"type\":\"invalidated\"");
    }
    keepReading("k", "\"count\":50", 20);
    assertThat(planner.caches.named("item").tallies())
        .containsEntry(Tally.CHANGED, 1L)
        .containsEntry(Tally.MISSED_INVALIDATIONS, missed);
  }

  @Test
  void aChangedCacheKeepsItsDemandAndAMovedOneIsDueAtOnce() {
    keepReading("k", "\"count\":50", 3);
    requests.clear();
    registry.apply(config(100, "ttl: 10s, jitter: 0s"));
    pass(500);
    assertThat(planner.caches.named("item").inDemand).hasValue(1);
    assertThat(requests).isEmpty();
    registry.apply(config(100, "ttl: 10s, keyPrefix: 'moved:'"));
    pass(500);
    assertThat(requests).extracting(RebuildRequest::key).containsExactly("k");
  }
}
