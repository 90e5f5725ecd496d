package dev.keepwarm.spring;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.baomidou.dynamic.datasource.DynamicRoutingDataSource;
import com.baomidou.dynamic.datasource.ds.ItemDataSource;
import com.baomidou.dynamic.datasource.enums.SeataMode;
import com.baomidou.dynamic.datasource.tx.LocalTxUtil;
import com.zaxxer.hikari.HikariDataSource;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.actuator.Followed;
import dev.keepwarm.spring.library.LibraryDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** What goes with {@code follow}: its refusals, renewal, lists, routers and the Java client. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class FollowFeaturesCheck {
  private static final AtomicInteger LOADS = new AtomicInteger();
  private static volatile String remote = "";

  static class Stock {
    private final JdbcTemplate database;

    Stock(JdbcTemplate database) {
      this.database = database;
    }

    @Cacheable("copies")
    public String copies(int book) {
      LOADS.incrementAndGet();
      return database.queryForObject(
              "select copies from stock where book_id = ?", String.class, book)
          + remote;
    }

    @CacheableEach("copies")
    public Map<Integer, String> copiesOf(List<Integer> books) {
      LOADS.incrementAndGet();
      Map<Integer, String> all = new HashMap<>();
      database.query(
          "select book_id, copies from stock where book_id in ("
              + String.join(", ", Collections.nCopies(books.size(), "?"))
              + ")",
          row -> {
            all.put(row.getInt(1), row.getString(2));
          },
          books.toArray());
      return all;
    }

    @Cacheable("other")
    public String hidden(long key) {
      LOADS.incrementAndGet();
      return database.queryForObject("select copies_of(1)", String.class);
    }

    @Cacheable("other")
    public String remote() {
      return remote;
    }

    @Cacheable("other")
    public String time(int unused) {
      return database.queryForObject(
          "select clock_timestamp()::text from stock limit 1", String.class);
    }
  }

  static class Later {
    @Cacheable("later")
    public CompletableFuture<String> later() {
      return CompletableFuture.completedFuture("");
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Stock.class)
  static class Application {}

  /** As Druid does, it declares a class of connection of its own. */
  static class NarrowPool extends org.springframework.jdbc.datasource.AbstractDataSource {
    private final String url;

    NarrowPool(String url) {
      this.url = url;
    }

    public String getUrl() {
      return url;
    }

    @Override
    public org.postgresql.jdbc.PgConnection getConnection() throws SQLException {
      return (org.postgresql.jdbc.PgConnection) java.sql.DriverManager.getConnection(url);
    }

    @Override
    public Connection getConnection(String user, String password) {
      throw new UnsupportedOperationException();
    }
  }

  static class Router extends AbstractRoutingDataSource {
    @Override
    protected Object determineCurrentLookupKey() {
      return null;
    }
  }

  private final LibraryDatabase database = new LibraryDatabase("PostgreSQL");
  private final List<AutoCloseable> opened = new ArrayList<>();
  private LocalRedis redis;

  FollowFeaturesCheck() throws SQLException {}

  @BeforeEach
  void reset() {
    remote = "";
    database.run("update stock set copies = book_id");
    redis = new LocalRedis(Local.freePort());
    opened.add(redis);
  }

  @AfterEach
  void stop() throws Exception {
    while (!opened.isEmpty()) {
      opened.remove(opened.size() - 1).close();
    }
  }

  @AfterAll
  void stopAll() {
    AtExit.closeAll();
  }

  private ConfigurableApplicationContext start(
      ApplicationContextInitializer<GenericApplicationContext> beans, String... more) {
    ConfigurableApplicationContext context =
        Apps.start(
            Application.class,
            redis,
            beans,
            Stream.of(database.properties(), List.of(Apps.NO_JPA), List.of(more))
                .flatMap(List::stream)
                .toArray(String[]::new));
    opened.add(context);
    return context;
  }

  private ConfigurableApplicationContext start(String... more) {
    return start(beans -> {}, more);
  }

  private static int loadsOf(Runnable reads) {
    int before = LOADS.get();
    reads.run();
    return LOADS.get() - before;
  }

  private static Stock followed(ConfigurableApplicationContext context) {
    Stock stock = context.getBean(Stock.class);
    await()
        .atMost(ofSeconds(30))
        .until(
            () ->
                stock.copies(0) != null
                    && "rows".equals(Apps.coverage(context, "copies").follow().rung()));
    return stock;
  }

  @Test
  void whatCannotBeFollowedStopsTheStartWithItsRemedy() {
    database.run("create role plain login");
    Map.of(
            "spring.cache.redis.time-to-live=0",
                "it has no fixed TTL. Set spring.cache.redis.time-to-live",
            "keepwarm.feed.user=plain", "run ALTER ROLE plain REPLICATION;",
            "keepwarm.caches.copys.follow=auto", "no @Cacheable method names that cache",
            "keepwarm.caches.copies.renew-for=1h", "renew-for needs rebuild: true",
            "spring.datasource.url=jdbc:h2:mem:", "follow needs PostgreSQL, MySQL or MariaDB")
        .forEach(
            (mistake, remedy) ->
                assertThatThrownBy(() -> start(mistake)).hasStackTraceContaining(remedy));
    assertThatThrownBy(() -> start(beans -> beans.registerBean(Later.class)))
        .hasStackTraceContaining("Later.later is asynchronous");
    assertThat(
            Apps.coverage(
                    start(
                        beans -> beans.registerBean(Later.class),
                        "keepwarm.caches.later.follow=off"),
                    "later")
                .follow())
        .isNull();
  }

  @Test
  void anOutageDoesNotStopTheStartOrFailACommit() {
    ConfigurableApplicationContext context =
        start(
            "keepwarm.feed.url=jdbc:postgresql://"
                + Local.HOST
                + ":"
                + Local.freePort()
                + "/postgres");
    Stock stock = context.getBean(Stock.class);
    JdbcTemplate sql = context.getBean(JdbcTemplate.class);
    await().until(() -> loadsOf(() -> stock.copies(1)) == 0);
    sql.update("update stock set copies = 50");
    assertThat(stock.copies(1)).isEqualTo("50");
    database.run("update stock set copies = 51");
    await().until(() -> stock.copies(1).equals("51"));
    assertThat(Apps.coverage(context, "copies").follow().tables().get(0).why())
        .startsWith("the feed is down");

    redis.kill();
    sql.update("update stock set copies = 52");
    assertThat(stock.copies(1)).isEqualTo("52");
  }

  @Test
  void withoutFollowTheDataSourceIsLeftAsItIs() {
    assertThat(start("keepwarm.defaults.follow=off").getBean(DataSource.class).getClass())
        .isEqualTo(HikariDataSource.class);
  }

  @Test
  void aRoutersPoolsKeepTheirClassAndItsListsAreFollowed() {
    ConfigurableApplicationContext context =
        start(
            beans -> {
              beans.registerBean(
                  "pool",
                  HikariDataSource.class,
                  () -> {
                    HikariDataSource pool = new HikariDataSource();
                    pool.setJdbcUrl(database.url);
                    pool.setMaximumPoolSize(1);
                    return pool;
                  });
              beans.registerBean(
                  "router",
                  Router.class,
                  () -> {
                    Router router = new Router();
                    router.setTargetDataSources(Map.of());
                    router.setDefaultTargetDataSource(beans.getBean(HikariDataSource.class));
                    return router;
                  },
                  router -> router.setPrimary(true));
            },
            "keepwarm.defaults.near-cache=1MB");
    Stock stock = followed(context);
    await().until(() -> loadsOf(() -> stock.copiesOf(List.of(1, 2, 3))) == 0);
    context.getBean(JdbcTemplate.class).update("update stock set copies = 9 where book_id = 2");
    assertThat(stock.copiesOf(List.of(1, 2, 3))).isEqualTo(Map.of(1, "1", 2, "9", 3, "3"));
    assertThat(loadsOf(() -> stock.copies(2))).isZero();
  }

  @Test
  void aPoolWithItsOwnClassOfConnectionIsFollowed() {
    ConfigurableApplicationContext context =
        start(beans -> beans.registerBean(NarrowPool.class, database.url));
    Stock stock = followed(context);
    await().until(() -> loadsOf(() -> stock.copies(1)) == 0);
    context.getBean(JdbcTemplate.class).update("update stock set copies = 9");
    assertThat(stock.copies(1)).isEqualTo("9");
  }

  @Test
  void aCommitRefutesAValueWhoseTablesAreHidden() {
    database.run(
        "create function copies_of(wanted int) returns int stable language plpgsql as $$ begin return (select copies from stock where book_id = wanted); end $$");
    ConfigurableApplicationContext context = start();
    Stock stock = context.getBean(Stock.class);
    await().until(() -> loadsOf(() -> stock.hidden(1L << 40)) == 0);
    context.getBean(JdbcTemplate.class).update("update stock set copies = 9");
    assertThat(stock.hidden(1L << 40)).isEqualTo("9");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "begin isolation level repeatable read",
        "begin isolation level repeatable read; select 1"
      })
  void aTransactionThatIsBegunByTextStoresNothingOld(String begin) throws SQLException {
    ConfigurableApplicationContext context = start();
    Stock stock = followed(context);
    DataSource source = context.getBean(DataSource.class);
    try (Connection connection = source.getConnection()) {
      connection.createStatement().execute(begin);
      connection.createStatement().execute("select count(*) from stock");
      context.getBean(JdbcTemplate.class).update("update stock set copies = 9");
      TransactionSynchronizationManager.bindResource(
          source, new org.springframework.jdbc.datasource.ConnectionHolder(connection));
      assertThat(stock.copies(1)).isEqualTo("1");
      TransactionSynchronizationManager.unbindResource(source);
      assertThat(Apps.inBackground(() -> stock.copies(1)).join()).isEqualTo("9");
      connection.createStatement().execute("commit");
    }
  }

  @Test
  void aRouterWithTransactionsOfItsOwnIsFollowed() throws Exception {
    ConfigurableApplicationContext context =
        start(
            beans ->
                beans.registerBean(
                    DynamicRoutingDataSource.class,
                    () -> {
                      DataSource pool = new DriverManagerDataSource(database.url);
                      return new DynamicRoutingDataSource(
                          List.of(
                              () ->
                                  Map.of(
                                      "master",
                                      new ItemDataSource(
                                          "master", pool, pool, false, false, SeataMode.AT))));
                    }));
    Stock stock = followed(context);
    for (int copies = 100; copies < 130; copies++) {
      String before = stock.copies(1);
      String transaction = LocalTxUtil.startTransaction();
      context.getBean(JdbcTemplate.class).update("update stock set copies = ?", copies);
      assertThat(stock.copies(1)).as(transaction).isEqualTo("" + copies);
      assertThat(Apps.inBackground(() -> stock.copies(1)).join()).isEqualTo(before);
      LocalTxUtil.commit(transaction);
      assertThat(stock.copies(1)).isEqualTo("" + copies);
    }
  }

  @Test
  void aTransactionThatOutlivesItsConnectionStoresNothing() throws SQLException {
    Connection kept = java.sql.DriverManager.getConnection(database.url);
    opened.add(kept);
    ConfigurableApplicationContext context =
        start(
            beans ->
                beans.registerBean(
                    DataSource.class, () -> new SingleConnectionDataSource(kept, true)),
            "keepwarm.feed.url=" + database.url,
            "keepwarm.feed.user=postgres");
    Stock stock = followed(context);
    kept.setAutoCommit(false);
    context.getBean(JdbcTemplate.class).update("update stock set copies = 9");
    assertThat(stock.copies(1)).isEqualTo("9");
    kept.rollback();
    assertThat(stock.copies(1)).isEqualTo("1");
  }

  @Test
  void theLastInstanceTakesItsTablesOutOfThePublication() {
    ConfigurableApplicationContext context = start("keepwarm.namespace=leaving");
    followed(context);
    String published =
        "select tablename from pg_publication_tables where pubname like 'keepwarm_leaving%'";
    assertThat(database.texts(published)).containsExactly("stock");
    context.stop();
    assertThat(database.texts(published)).isEmpty();
    context.start();
    await().until(() -> !database.texts(published).isEmpty());
  }

  @Test
  void theEndpointSaysWhatIsNotFollowed() {
    ConfigurableApplicationContext context = start();
    Stock stock = followed(context);
    stock.remote();
    String first = stock.time(1);
    assertThat(Apps.coverage(context, "remote").follow().note()).startsWith("it ran no statement");
    Followed time = Apps.coverage(context, "time").follow();
    assertThat(time.rung()).isEqualTo("unknown");
    assertThat(time.tables().toString()).contains("clock_timestamp");
    remote = "new";
    await().until(() -> !stock.time(1).equals(first));
    assertThat(stock.remote()).isEmpty();
  }

  @Test
  void aValueIsRenewedWithNoLoadUntilAnAuditFails() {
    ConfigurableApplicationContext context =
        start(
            "spring.cache.redis.time-to-live=2s",
            "keepwarm.caches.copies.rebuild=true",
            "keepwarm.caches.copies.renew-for=1h");
    StringRedisTemplate server = context.getBean(StringRedisTemplate.class);
    Stock stock = followed(context);
    IntStream.range(0, 20).forEach(stock::copies);
    assertThat(
            loadsOf(
                () ->
                    await()
                        .during(ofSeconds(7))
                        .until(() -> server.keys("copies::*").size() == 20)))
        .as("the audits")
        .isBetween(1, 6);
    assertThat(server.getExpire("copies::7", MILLISECONDS)).isBetween(1L, 2_000L);
    assertThat(loadsOf(() -> stock.copies(7))).isLessThan(2);
    assertThat(Apps.coverage(context, "copies").follow().renewed()).isTrue();

    database.run("update stock set copies = 70 where book_id = 7");
    await().until(() -> !server.hasKey("copies::7"));

    remote = " and more";
    await().until(() -> server.keys("copies::*").isEmpty());
    assertThat(Apps.coverage(context, "copies").follow().note())
        .contains("an audit loaded another value");
  }

  @Test
  void theJavaClientsLoadersAreFollowedAndRenewed() throws SQLException {
    Keepwarm keepwarm = Keepwarm.builder().redis(redis.url()).build();
    opened.add(keepwarm);
    DataSource plain = new DriverManagerDataSource(database.url);
    DataSource source = keepwarm.follow("library", plain);
    JdbcTemplate sql = new JdbcTemplate(source);
    assertThatThrownBy(() -> keepwarm.cache("other", Codec.text()).follow(plain))
        .hasMessageContaining("that Keepwarm.follow returns");
    WarmCache<String> cache =
        keepwarm
            .cache("copies", Codec.text())
            .ttl(ofSeconds(2))
            .follow(source)
            .renewFor(ofSeconds(600))
            .loader(
                key -> {
                  LOADS.incrementAndGet();
                  return sql
                      .queryForList(
                          "select copies from stock where book_id = ?",
                          String.class,
                          Integer.parseInt(key))
                      .stream()
                      .findAny()
                      .orElse(null);
                })
            .build();
    await()
        .atMost(ofSeconds(30))
        .pollInterval(ofSeconds(4))
        .until(() -> loadsOf(() -> cache.get("1")) == 0);
    assertThat(cache.get("99")).isNull();
    sql.update("insert into stock values (99, 5)");
    assertThat(cache.get("99")).isEqualTo("5");

    new TransactionTemplate(
            new org.springframework.jdbc.datasource.DataSourceTransactionManager(source))
        .executeWithoutResult(
            status -> {
              sql.update("update stock set copies = 8 where book_id = 99");
              assertThat(cache.get("99")).isEqualTo("8");
              assertThat(Apps.inBackground(() -> cache.get("99")).join()).isEqualTo("5");
              status.setRollbackOnly();
            });
    assertThat(cache.get("99")).isEqualTo("5");
    sql.update("delete from stock where book_id = 99");
    assertThat(cache.get("99")).isNull();
  }
}
