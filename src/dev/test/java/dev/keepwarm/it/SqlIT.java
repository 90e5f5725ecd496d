package dev.keepwarm.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.origin.Origin;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A key has the same bytes on every load from PostgreSQL, alone or in any batch. */
class SqlIT extends EnvironmentTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
      timetz '12:00:01+02' | "12:00:01+02"
      time '12:00:01.25' | "12:00:01.25"
      interval '1 day 2 hours' | "1 day 02:00:00"
      0.1::real | 0.1
      1e300::float8 | 1.0E300
      0.00000010::numeric | 0.00000010
      'Infinity'::numeric | "Infinity"
      'infinity'::timestamptz | "infinity"
      'AB'::char(4) | "AB  "
      B'1' | "1"
      B'0101'::varbit | "0101"
      'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid | "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
      '192.0.2.1/24'::inet | "192.0.2.1/24"
      point(1, 2.5) | "(1,2.5)"
      box '(1,1),(0,0)' | "(1,1),(0,0)"
      int4range(1, 5) | "[1,5)"
      row(1, 'a b') | ~"(1,\\"a b\\")"~
      array[true, false] | [true,false]
      array[1.50, null] | [1.50,null]
      array[timetz '12:00:01+02'] | ["12:00:01+02"]
      array[timestamptz '2026-03-01 12:00+02'] | ["2026-03-01T10:00:00Z"]
      array[date '2026-03-01'] | ["2026-03-01"]
      array['\\x01'::bytea] | ["AQ=="]
      array['{"a": 1}'::jsonb] | [{"a": 1}]
      array[0.1::real] | [0.1]
      'null'::json | null
      'nan'::text | "nan"
      """)
  void aTypeHasOneForm(String expression, String json) throws Exception {
    env.sql(
        "batchQuery",
        "select n as _key, "
            + expression
            + " as v from generate_series(1, 3) n where n in (:keys);  -- all");
    env.originSettings = "maxConcurrency: 1";
    CacheConfig cache = WorkerConfig.parse(env.yaml(), Map.of()).cache("item");
    try (Origin opened = Origin.open(cache.origin(), Map.of(), Clock.SYSTEM)) {
      Origin.Fetcher fetcher = opened.fetcher(cache);
      for (int load = 0; load < 16; load++) {
        assertThat(fetcher.loadAlone(load < 8 ? List.of("1") : List.of("2", "1")).get("1").bytes())
            .asString(UTF_8)
            .isEqualTo("{\"v\":" + json + "}");
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
      7::bigint | 7;007;+7 | 8;08
      1.50::numeric | 1.50;1.5 | 2
      'AB'::char(5) | AB;AB  ;AB | ab
      timestamp '2027-03-01 12:00' | 2027-03-01 12:00:00;2027-03-01T12:00:00;2027-03-01T12:00 | 2027-03-02T12:00:00
      timestamptz '2027-03-01 12:00Z' | 2027-03-01T12:00:00Z;2027-03-01T13:00:00+01:00 | 2027-03-01T13:00:00Z
      date '2027-03-01' | 2027-03-01;20270301 | 2027-03-02
      true | true;t;yes | false
      'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid | a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11;A0EEBC999C0B4EF8BB6D6BB9BD380A11 | b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11
      'abc'::text | abc | ABC
      """)
  void aKeyGetsTheSameAnswerInAnyBatch(String id, String present, String absent) throws Exception {
    env.sql(
        "batchQuery",
        "select id as _key, 1 as v from (values (" + id + ")) t(id) where id in (:keys)");
    String[] keys =
        Stream.of((present + ";" + absent).split(";", -1)).distinct().toArray(String[]::new);
    assertThat(env.load(keys)).containsOnlyKeys(present.split(";", -1));
    for (String key : keys) {
      assertThat(env.load(key).containsKey(key))
          .isEqualTo(List.of(present.split(";", -1)).contains(key));
    }
  }

  @ParameterizedTest
  @CsvSource({"numeric, 2.0, 2.000", "interval, 1 day, 24:00:00"})
  void equalKeysInOneBatchEachGetAllTheirRows(String type, String first, String second)
      throws Exception {
    env.sql(
        "batchQuery",
        "select id as _key, n from (values ('%2$s'::%1$s, 1), ('%3$s', 2)) t(id, n) where id in (:keys) order by n"
            .formatted(type, first, second));
    env.cacheSettings = "result: rows";
    assertThat(env.load(first, second).values()).hasSize(2).containsOnly("[{\"n\":1},{\"n\":2}]");
  }

  @Test
  void anAggregateRunsInParallel() throws Exception {
    String table = "big_" + env.namespace.name();
    TestServers.sql(
        "create table "
            + table
            + " with (parallel_workers = 2) as select generate_series(1, 200000) n; analyze "
            + table
            + "; create function pid_"
            + table
            + "(int) returns int language plpgsql parallel safe cost 10000 as 'begin return pg_backend_pid(); end'");
    env.sql(
        "query",
        "select min(pid) <> max(pid) or min(pid) <> pg_backend_pid() from (select pid_"
            + table
            + "(n) pid from "
            + table
            + " where n <> cast(:key as int)) t");
    // On a busy machine, the leader could read every row before a parallel worker starts.
    env.originKind =
        "jdbc: {url: '"
            + TestServers.postgres()
            + "&options=-c%20parallel_leader_participation=off'}";
    env.cacheSettings = "result: column";
    assertThat(env.load("0")).containsValue("true");
  }

  @Test
  void aDatabasesPasswordIsReadAgainForEachConnection() throws Exception {
    String user = "user_" + env.namespace.name();
    String rules = TestServers.sql("show hba_file");
    TestServers.sql(
        "create role "
            + user
            + " login password 'first'; copy (values ('host all "
            + user
            + " all scram-sha-256'), ('host all all all trust'), ('host replication all all trust')) to '"
            + rules
            + "'; select pg_reload_conf()");
    env.originKind =
        "jdbc: {url: '"
            + TestServers.postgres().replace("?user=postgres", "")
            + "', user: "
            + user
            + ", password: {file: "
            + env.file("password", "first\n")
            + "}}";
    env.fetch = "query: 'select :key'";
    env.worker();
    WarmCache<String> cache = env.waiter().build();
    assertThat(cache.get("a")).isNotNull();
    env.file("password", "second\r\n");
    TestServers.sql(
        "alter role "
            + user
            + " password 'second'; select pg_terminate_backend(pid) from pg_stat_activity where usename = '"
            + user
            + "'");
    await().ignoreExceptions().until(() -> cache.get("b") != null);
    env.file("password", "first");
    assertThat(env.cli("check").out()).contains("password authentication failed");
  }

  @Test
  void checkFindsAResultThatNoLoadCouldRead() {
    env.sql("query", "select 1 as id, :key as id");
    assertThat(env.cli("check").out()).contains("two columns named");
    env.sql("query", "select 1 as a, :key as b");
    env.cacheSettings = "result: column";
    assertThat(env.cli("check").out()).contains("needs a query with one column");
  }
}
