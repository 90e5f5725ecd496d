package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Threads;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Cli;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Follows the records that Debezium's embedded engine makes of a real PostgreSQL's changes. */
@Execution(ExecutionMode.SAME_THREAD)
class ChangeCaptureCheck extends EnvironmentTest {
  private final AtomicInteger tombstones = new AtomicInteger();

  private void capture(String table, boolean wrapper) {
    capture(table, wrapper, Map.of());
  }

  private void capture(String table, boolean wrapper, Map<String, String> more) {
    URI database = URI.create(TestServers.postgres().substring("jdbc:".length()));
    Properties settings = new Properties();
    settings.putAll(
        Map.of(
            "name",
            table,
            "connector.class",
            "io.debezium.connector.postgresql.PostgresConnector",
            "offset.storage",
            "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
            "database.hostname",
            database.getHost(),
            "database.port",
            "" + database.getPort(),
            "database.user",
            "postgres",
            "database.dbname",
            "postgres",
            "topic.prefix",
            "shop",
            "plugin.name",
            "pgoutput",
            "slot.name",
            table));
    settings.putAll(
        Map.of(
            "table.include.list",
            "public." + table,
            "snapshot.mode",
            "no_data",
            "skipped.operations",
            "none",
            "converter.schemas.enable",
            "" + wrapper,
            "poll.interval.ms",
            "20",
            "slot.drop.on.stop",
            "true"));
    settings.putAll(more);
    DebeziumEngine<ChangeEvent<String, String>> engine =
        env.own(
            DebeziumEngine.create(Json.class)
                .using(settings)
                .notifying(
                    change -> {
                      tombstones.addAndGet(
                          change.value() == null || change.value().equals("null") ? 1 : 0);
                      assertThat(
                              change.value() == null
                                  || change.value().startsWith("{\"schema\"") == wrapper)
                          .isTrue();
                      env.kafka().send(change.destination(), change.key(), change.value(), null);
                    })
                .build());
    Threads.start("debezium", engine);
    // A slot is already active while it is being created, when it would still miss a change.
    String state =
        "select state from pg_stat_replication join pg_replication_slots on pid = active_pid"
            + " where slot_name = '"
            + table
            + "'";
    await("the connector to stream")
        .atMost(ofSeconds(60))
        .until(() -> TestServers.sql(state), "streaming"::equals);
  }

  private String stored(String key) {
    return env.redis().get(env.prefix + key);
  }

  @ParameterizedTest(name = "with the schema wrapper: {0}")
  @ValueSource(booleans = {true, false})
  void everyKindOfChangeInvalidatesItsKeys(boolean wrapper) throws Exception {
    String table = "price_" + env.namespace.name();
    String topic = "shop.public." + table;
    String byTenant = env.namespace.name() + "-tenant:";
    TestServers.sql(
        "create table "
            + table
            + " (tenant text, id bigint, cents int, primary key (tenant, id)); insert into "
            + table
            + " values ('a:b', 1, 100), ('a:b', 2, 200), ('c', 3, 300)");
    env.kafka().create(topic, 2);
    env.ttl = ofMinutes(10);
    env.originKind = "jdbc: {url: '" + TestServers.postgres() + "'}";
    env.fetch =
        "query: 'select cents from "
            + table
            + " where tenant = :tenant and id = cast(:product as bigint)'";
    env.cacheSettings =
        "result: column, key: '{tenant}:{product}', follow: {topic: "
            + topic
            + ", columns: {product: id}}";
    env.otherCaches =
        "tenant: {origin: main, keyPrefix: '"
            + byTenant
            + "', ttl: 10m, query: 'select :key', follow: {topic: "
            + topic
            + ", columns: {key: tenant}}}";
    AdminPort admin = new AdminPort(env.worker().adminPort());
    capture(table, wrapper);
    WarmCache<String> cache = env.waiter().build();
    assertThat(cache.getAll(List.of("a%3Ab:1", "a%3Ab:2", "c:3", "c:4"))).hasSize(3);
    IntStream.range(0, 50).forEach(i -> cache.get("a%3Ab:1"));
    await().until(() -> admin.metric("keepwarm_reported_reads_total") >= 54);
    env.redis().setex(byTenant + "a:b", 600, "list");

    TestServers.sql("update " + table + " set cents = 101 where id = 1");
    await()
        .until(() -> "101".equals(stored("a%3Ab:1")) && env.redis().exists(byTenant + "a:b") == 0);
    assertThat(stored("c:3")).isEqualTo("300");

    TestServers.sql("delete from " + table + " where id = 2");
    await().until(() -> stored("a%3Ab:2") == null && tombstones.get() == 1);

    TestServers.sql("update " + table + " set id = 4 where id = 3");
    await().until(() -> stored("c:3") == null && "300".equals(cache.get("c:4")));

    TestServers.sql("truncate " + table);
    await().until(() -> env.redis().keys(env.prefix + "*").isEmpty());
    assertThat(env.kafka().records(env.namespace.deadLetters())).isEmpty();
  }

  private String follow(String table, String columns, Collection<String> followed) {
    String topic = "shop.public." + table;
    TestServers.sql("create table " + table + " (" + columns + ")");
    env.kafka().create(topic, 1);
    env.sql("query", "select :key");
    env.otherCaches =
        followed.stream()
            .map(
                column ->
                    "%s: {origin: main, keyPrefix: '%s%s:', ttl: 10m, query: 'select :key', follow: {topic: %s, columns: {key: %s}}}"
                        .formatted(column, env.prefix, column, topic, column))
            .collect(joining("\n  "));
    return table;
  }

  private List<String> reasons() throws IOException {
    return env.kafka().valid(env.namespace.deadLetters(), "dead-letter").stream()
        .map(letter -> letter.get("reason").asText())
        .toList();
  }

  @ParameterizedTest(name = "with the schema wrapper: {0}")
  @ValueSource(booleans = {true, false})
  void eachTypeOfKeyIsInvalidatedOrDeadLettered(boolean wrapper) throws Exception {
    record Column(String name, String type, String literal, String key, boolean needsWrapper) {}
    List<Column> columns =
        List.of(
            new Column("padded", "char(5)", "AB", "AB", false),
            new Column("big", "bigint", "9007199254740993", "9007199254740993", false),
            new Column(
                "uid",
                "uuid",
                "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
                "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
                false),
            new Column("flag", "boolean", "true", "true", false),
            new Column("ratio", "float8", "2", "2", false),
            new Column("dated", "date", "2027-03-01", "2027-03-01", false),
            new Column(
                "zoned", "timestamptz", "2027-03-01 13:00+01", "2027-03-01T12:00:00Z", false),
            new Column("loose", "numeric", "19.90", "19.90", false),
            new Column("price", "numeric(8, 2)", "19.90", "19.90", true),
            new Column("micros", "timestamp", "2027-03-01 12:00", "2027-03-01T12:00:00", true),
            new Column(
                "millis", "timestamp(3)", "2027-03-01 12:00:00.5", "2027-03-01T12:00:00.5", true),
            new Column("clock", "time", "12:30", "12:30:00", true),
            new Column("endless", "timestamp", "infinity", null, false),
            new Column("span", "interval", "1 day", null, false),
            new Column("blob", "bytea", "abc", null, false),
            new Column("list", "int[]", "{1}", null, false));
    String table =
        follow(
            "types_" + env.namespace.name(),
            "id int primary key, "
                + columns.stream()
                    .map(column -> column.name() + " " + column.type())
                    .collect(joining(", ")),
            columns.stream().map(Column::name).toList());
    env.worker();
    capture(table, wrapper);
    columns.forEach(
        column -> env.redis().setex(env.prefix + column.name() + ":" + column.key(), 600, "old"));
    TestServers.sql(
        "insert into "
            + table
            + " values (1, "
            + columns.stream().map(column -> "'" + column.literal() + "'").collect(joining(", "))
            + ")");
    List<String> refused =
        columns.stream()
            .filter(column -> column.key() == null || (column.needsWrapper() && !wrapper))
            .map(Column::name)
            .toList();
    await()
        .untilAsserted(
            () -> {
              assertThat(reasons())
                  .map(reason -> reason.replaceAll("cache (\\w+):.*", "$1"))
                  .containsExactlyInAnyOrderElementsOf(refused);
              assertThat(env.redis().keys(env.prefix + "*"))
                  .map(key -> key.split(":", -1)[1])
                  .containsExactlyInAnyOrderElementsOf(refused);
            });
  }

  @ParameterizedTest(name = "wrapper {0}, flattened as {1}")
  @CsvSource({"true,", "false,", "false,tombstone", "true,rewrite-with-tombstone"})
  void aDeleteThatDoesNotGiveItsKeyIsDeadLettered(boolean wrapper, String flattened)
      throws Exception {
    String table =
        follow(
            "deletes_" + env.namespace.name(),
            "id int primary key, product_id int not null, currency text not null default 'EUR'",
            List.of("product_id", "currency"));
    TestServers.sql("insert into " + table + " values (5, 42, 'USD'), (6, 43, 'GBP')");
    assertThat(env.cli("check").out())
        .contains("WARNING cache product_id, following", "REPLICA IDENTITY FULL");
    try (Worker unused = env.worker()) {
      capture(
          table,
          wrapper,
          flattened == null
              ? Map.of()
              : Map.of(
                  "transforms",
                  "flat",
                  "transforms.flat.type",
                  "io.debezium.transforms.ExtractNewRecordState",
                  "transforms.flat.delete.tombstone.handling.mode",
                  flattened));
      TestServers.sql("delete from " + table + " where id = 5");
      await()
          .until(
              () ->
                  tombstones.get() == 1
                      && env.kafka().lag(env, env.namespace.invalidatorGroup(0)) == 0
                      && !reasons().isEmpty());
      assertThat(reasons()).hasSize(2).allMatch(reason -> reason.contains("REPLICA IDENTITY FULL"));
    }
    if (!"tombstone".equals(flattened)) {
      TestServers.sql("alter table " + table + " replica identity full");
      env.worker();
      env.redis().setex(env.prefix + "product_id:43", 600, "old");
      TestServers.sql("delete from " + table + " where id = 6");
      await()
          .until(
              () ->
                  stored("product_id:43") == null
                      && tombstones.get() == 2
                      && env.kafka().lag(env, env.namespace.invalidatorGroup(0)) == 0);
      assertThat(reasons()).hasSize(2);
    }
  }

  @Test
  void aWriteBehindTheConnectorsBackIsAMissedInvalidation() throws Exception {
    String table = "stock_" + env.namespace.name();
    TestServers.sql(
        "create table "
            + table
            + " (id int primary key, amount int); insert into "
            + table
            + " values (1, 0), (2, 0), (3, 0)");
    env.kafka().create("shop.public." + table, 1);
    env.sql("query", "select amount from " + table + " where id = cast(:key as int)");
    env.cacheSettings = "result: column, follow: {topic: shop.public." + table + "}";
    AdminPort admin = new AdminPort(env.worker().adminPort());
    capture(table, false, Map.of("skipped.operations", "d"));
    env.own(new Steady(15, turn -> env.report("" + (1 + turn % 3), 5)));
    await().until(() -> admin.metric("keepwarm_rebuilds_compared_total") >= 3);

    TestServers.sql("update " + table + " set amount = 1 where id = 1");
    TestServers.sql("delete from " + table + " where id = 2");
    await()
        .until(
            () ->
                admin.status().at("/caches/0/accuracy/missedInvalidations").asInt() > 0
                    && !admin.status().at("/caches/0/accuracy/missedKeys").isEmpty());
    assertThat(stored("1")).isEqualTo("1");
    assertThat(admin.status().at("/caches/0/accuracy").findValuesAsText("key"))
        .containsExactly("2");
    Cli.Run status = env.awaitStatus("changed with no invalidation", "1 missed invalidation \"2\"");
    assertThat(status.exit()).isEqualTo(1);
  }
}
