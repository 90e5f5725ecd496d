package dev.keepwarm.bench;

import static java.time.Duration.ofMinutes;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.zaxxer.hikari.HikariDataSource;
import dev.keepwarm.spring.actuator.Coverage;
import dev.keepwarm.worker.status.Table;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.context.ConfigurableApplicationContext;

/** What {@code follow} costs a hit, a commit and any other statement, and what lists gain. */
final class FollowBench {
  private static final String STOCK = "RedisCacheManager";
  private static final String FOLLOWED = "follow: auto";
  private static final int KEYS = 10_000;
  private static final int COMMITS = 3_000;
  private static final int ROUNDS = 41;
  private static final int LIST = 100;

  private FollowBench() {}

  static void run(Stage stage) throws IOException {
    Table costs = new Table("", "Without follow", "With follow");
    for (boolean onMariaDb : List.of(false, true)) {
      Database database = new Database(KEYS, Duration.ZERO, onMariaDb);
      Stream.of("product", "other")
          .forEach(
              table -> {
                database.addTable(table);
                database.ask("alter table " + table + " add version int default 0");
              });
      String server = database.sql("PostgreSQL", "MariaDB");
      ConfigurableApplicationContext stock =
          start(stage, database, "stock", "keepwarm.enabled=false");
      ConfigurableApplicationContext followed =
          start(stage, database, "followed", "keepwarm.defaults.follow=auto");
      SpringService.Products products = followed.getBean(SpringService.Products.class);
      Stage.await(
          "the table to be followed",
          () ->
              !products.find("0").isEmpty()
                  && followed.getBean(Coverage.class).entries().stream()
                      .anyMatch(
                          entry -> entry.follow() != null && "rows".equals(entry.follow().rung())));
      if (!onMariaDb) {
        hits(stock.getBean(SpringService.Products.class), products);
        lists(
            Map.of(
                "only the dependency",
                start(stage, database, "guarded", "keepwarm.enabled=true")
                    .getBean(SpringService.Products.class),
                FOLLOWED,
                products));
      }
      List<HikariDataSource> pools =
          List.of(stock.getBean(HikariDataSource.class), followed.getBean(HikariDataSource.class));
      commits(server, pools, database, costs);
      statements(
          server + ": a select by key, µs",
          "select body from product where id = " + database.key(),
          pools,
          costs);
      statements(
          server + ": an update of another table, µs",
          "update other set version = version + 1 where id = " + database.key(),
          pools,
          costs);
      followed.close();
    }
    Stage.print("Statements", costs);
  }

  private static ConfigurableApplicationContext start(
      Stage stage, Database database, String name, String mode) {
    String query = "select body from product where id = " + database.key().replace(":key", "?");
    return SpringService.onDatabase(
        stage,
        database,
        name + ":",
        ofMinutes(60),
        (pool, key) -> Database.ask(pool, query, key),
        mode,
        "keepwarm.reporting=false");
  }

  private static void hits(SpringService.Products stock, SpringService.Products followed)
      throws IOException {
    Map<String, Client> clients = new LinkedHashMap<>();
    clients.put(STOCK, stock::find);
    clients.put(FOLLOWED, followed::find);
    Stage.figure(
        "followHitVsStock",
        requireNonNull(
                HitBench.compare(
                        "Hits through @Cacheable", clients, STOCK, "Against the stock manager")
                    .get(FOLLOWED))
            .median());
  }

  private static void lists(Map<String, SpringService.Products> services) throws IOException {
    Table table = new Table("", "100 calls, µs", "One list, µs", "Times as fast");
    for (Map.Entry<String, SpringService.Products> service : new TreeMap<>(services).entrySet()) {
      SpringService.Products products = service.getValue();
      List<String> keys = IntStream.range(0, LIST).mapToObj(Integer::toString).toList();
      List<Samples> times =
          inTurns(50, List.of(i -> keys.forEach(products::find), i -> products.findAll(keys)));
      double ratio = times.get(0).median() / times.get(1).median();
      table.row(
          service.getKey(), times.get(0).show(0), times.get(1).show(0), Table.decimal(ratio, 1));
      Stage.figure(
          service.getKey().equals(FOLLOWED) ? "followEachVsCalls" : "followEachVsCallsUnfollowed",
          ratio);
    }
    Stage.print("100 warm ids", table);
  }

  /** Each round's mean, in microseconds. They take turns, and the first rounds do not count. */
  private static List<Samples> inTurns(int calls, List<IntConsumer> contestants) {
    List<Samples> all = contestants.stream().map(each -> new Samples()).toList();
    for (int round = -ROUNDS; round < ROUNDS; round++) {
      long[] nanos = new long[contestants.size()];
      for (int call = 0; call < calls; call++) {
        for (int turn = 0; turn < nanos.length; turn++) {
          int which = (call + turn) % nanos.length;
          long start = System.nanoTime();
          contestants.get(which).accept(call * nanos.length + which);
          nanos[which] += System.nanoTime() - start;
        }
      }
      for (int which = 0; round >= 0 && which < nanos.length; which++) {
        all.get(which).add((double) nanos[which] / 1e3 / calls);
      }
    }
    return all;
  }

  private static void statements(
      String title, String sql, List<HikariDataSource> pools, Table table) {
    String bound = sql.replace(":key", "?");
    List<Samples> times =
        inTurns(
            1_000,
            pools.stream()
                .<IntConsumer>map(pool -> i -> Database.ask(pool, bound, Integer.toString(i)))
                .toList());
    table.row(title, times.get(0).show(1), times.get(1).show(1));
  }

  /** One writer, which pauses at random, and now and then until the feed's reader is idle. */
  private static void commits(
      String server, List<HikariDataSource> pools, Database database, Table table)
      throws IOException {
    RandomGenerator random = new SplittableRandom(1);
    String update =
        "update product set version = version + 1 where id = "
            + database.key().replace(":key", "?");
    List<Samples> times = List.of(new Samples(), new Samples());
    for (int i = -COMMITS / 3; i < COMMITS; i++) {
      int which = Math.floorMod(i, 2);
      LockSupport.parkNanos(
          random.nextInt(10) == 0
              ? MILLISECONDS.toNanos(120)
              : random.nextLong(MILLISECONDS.toNanos(10)));
      long start = System.nanoTime();
      Database.ask(pools.get(which), update, Integer.toString(random.nextInt(KEYS)));
      if (i >= 0) {
        times.get(which).add((double) (System.nanoTime() - start) / 1e6);
      }
    }
    for (int share : List.of(50, 99)) {
      table.row(
          server + ": a commit that waits, ms at p" + share,
          Table.decimal(times.get(0).percentile(share), 1),
          Table.decimal(times.get(1).percentile(share), 1));
      Stage.figure(
          "followCommitMsP" + share + database.sql("", "OnMariaDb"),
          times.get(1).percentile(share) - times.get(0).percentile(share));
    }
  }
}
