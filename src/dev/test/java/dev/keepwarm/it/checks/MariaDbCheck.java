package dev.keepwarm.it.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.LocalMySql;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import org.junit.jupiter.api.Test;

/** The included MariaDB driver, against a real server. */
class MariaDbCheck extends EnvironmentTest {
  @Test
  void rowsHaveTheirJsonFormAloneAndInBatches() throws Exception {
    String url = env.own(LocalMySql.mariaDb()).url();
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      statement.execute(
          "create table shop.p (id bigint unsigned, price decimal(8, 2), sold boolean, at datetime(3), doc json); insert into shop.p values (18446744073709551615, 1.50, true, '2026-03-01 12:00:00.5', '{\"a\": 1}'), (2, null, false, null, null)");
    }
    env.originKind = "jdbc: {url: '" + url.replace("mariadb", "mysql") + "'}";
    env.fetch =
        "query: 'select * from p where id = :key', batchQuery: 'select id as _key, p.* from p where id in (:keys)'";
    assertThat(env.cli("check").out()).doesNotContain("FAILED");
    env.worker();
    WarmCache<String> cache = env.waiter().build();

    assertThat(cache.get("18446744073709551615"))
        .isEqualTo(
            "{\"id\":18446744073709551615,\"price\":1.50,\"sold\":true,\"at\":\"2026-03-01T12:00:00.5\",\"doc\":{\"a\": 1}}");
    assertThat(cache.getAll(TestEnvironment.keys(30)))
        .containsExactly(
            entry("2", "{\"id\":2,\"price\":null,\"sold\":false,\"at\":null,\"doc\":null}"));

    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      statement.execute(
          """
          create table t (name varchar(9), one bit(1), eight bit(8), tiny tinyint(1), padded int(5) zerofill, f float, y year, span time,
            e enum('a', 'b'), s set('a', 'b'), bin varbinary(2), zero date, u uuid);
          insert into t values ('abc', 0, 5, 3, 42, 0.1, 2026, '-100:00:01', 'b', 'a,b', 0x01ff, '0000-00-00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')""");
    }
    String row =
        """
        {"name":"abc","one":false,"eight":"b'101'","tiny":3,"padded":42,"f":0.1,"y":"2026","span":"-100:00:01",\
        "e":"b","s":"a,b","bin":"Af8=","zero":"0000-00-00","u":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}""";
    env.fetch =
        "query: "
            + TextNode.valueOf(
                "select * from t where name <> 'it\\'s' and name = :key # not :this\n and name <> ''");
    assertThat(env.load("abc")).containsValue(row);
    env.fetch = "batchQuery: 'select name as _key, t.* from t where name in (:keys)'";
    assertThat(env.load("abc", "ABC", "abc ", "x"))
        .containsOnly(entry("abc", row), entry("ABC", row), entry("abc ", row));
    env.fetch = "batchQuery: 'select id as _key, sold from p where id in (:keys)'";
    assertThat(env.load("2", "02", "3")).containsOnlyKeys("2", "02");
    String origin = env.originKind;
    env.originKind = origin.replace("/shop", "/shop?user=permitMysqlScheme");
    env.fetch =
        "query: \"load data local infile '"
            + env.file("secret", "leaked")
            + "' into table t (name) set e = :key\"";
    assertThatThrownBy(() -> env.load("a")).isNotNull();
    assertThat(TestServers.sql(url, "select count(*) from t")).isEqualTo("1");
    env.originKind = origin;

    env.fetch = "query: 'select repeat(:key, 10000) from seq_1_to_70000'";
    env.cacheSettings = "result: rows";
    assertThatThrownBy(() -> env.load("x")).hasMessageContaining("over maxValueSize");
  }
}
