package dev.keepwarm.spring;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.library.Library;
import dev.keepwarm.spring.library.LibraryDatabase;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Instances that never evict, driven by seeded reads and writes. Each read is compared with what
 * plain SQL gives, while other threads keep loading, so that loads and commits overlap.
 */
@Timeout(240)
class FollowCheck {
  private static final List<String> METHODS =
      List.of("author", "book", "shelf", "stock", "scarce", "page");
  private static final int STEPS = Integer.getInteger("keepwarm.steps", 600);

  private record Instance(ConfigurableApplicationContext context) {
    String read(String method, int id) {
      Library.Reads reads = context.getBean(Library.Reads.class);
      return switch (method) {
        case "author" -> reads.author(id);
        case "book" -> reads.book(id);
        case "shelf" -> reads.shelf("s" + id);
        case "stock" -> reads.stock(id);
        case "scarce" -> reads.scarce(id);
        default -> context.getBean(Library.Pages.class).page(id);
      };
    }

    JdbcTemplate sql() {
      return context.getBean(JdbcTemplate.class);
    }

    EntityManager entities() {
      return SharedEntityManagerCreator.createSharedEntityManager(
          context.getBean(EntityManagerFactory.class));
    }

    void inTransaction(boolean commits, Runnable work) {
      new TransactionTemplate(context.getBean(PlatformTransactionManager.class))
          .executeWithoutResult(
              status -> {
                work.run();
                if (!commits) {
                  status.setRollbackOnly();
                }
              });
    }

    String rung(String method) {
      return Apps.coverage(context, method).follow().rung();
    }
  }

  private final LocalRedis redis = new LocalRedis(Local.freePort());
  private final List<Instance> instances = new CopyOnWriteArrayList<>();
  private final Random random = new Random(Long.getLong("keepwarm.seed", 34));
  private LibraryDatabase database;
  private volatile boolean over;

  @AfterEach
  void stop() {
    over = true;
    AtExit.closeAll();
  }

  private Instance start(String... more) {
    Instance started =
        new Instance(
            Apps.start(
                Library.class,
                redis,
                Stream.concat(database.properties().stream(), Stream.of(more))
                    .toArray(String[]::new)));
    instances.add(started);
    return started;
  }

  private static int keysOf(String method) {
    return switch (method) {
      case "author" -> LibraryDatabase.AUTHORS;
      case "shelf", "scarce" -> LibraryDatabase.SHELVES;
      default -> LibraryDatabase.BOOKS;
    };
  }

  private Instance any(Random dice) {
    return instances.get(dice.nextInt(instances.size()));
  }

  private void checkAll() {
    for (String method : METHODS) {
      for (int id = 0; id < keysOf(method); id++) {
        assertThat(any(random).read(method, id))
            .as("%s(%d)", method, id)
            .isEqualTo(database.truth(method, id));
      }
    }
  }

  private long loadsOf(Runnable reads) {
    long before = Library.LOADS.get();
    reads.run();
    return Library.LOADS.get() - before;
  }

  /** Until every value is proven, and so needs no load. */
  private void warm() {
    await()
        .atMost(ofSeconds(40))
        .pollInSameThread()
        .untilAsserted(
            () -> {
              checkAll();
              assertThat(METHODS)
                  .allSatisfy(
                      method ->
                          assertThat(instances.stream().map(each -> each.rung(method)))
                              .doesNotContain("unknown"));
              LockSupport.parkNanos(ofSeconds(1).toNanos());
              assertThat(loadsOf(this::checkAll)).isZero();
            });
  }

  /** One write of an instance's own. When it returns, its result must show everywhere. */
  private void write(Instance through) {
    int author = random.nextInt(LibraryDatabase.AUTHORS);
    int book = random.nextInt(LibraryDatabase.BOOKS);
    String text = "t" + random.nextInt(1_000_000);
    boolean commits = random.nextInt(4) > 0;
    switch (random.nextInt(9)) {
      case 0 ->
          through.inTransaction(
              commits,
              () -> {
                through.entities().find(Library.Author.class, author).setName(text);
                assertThat(through.read("author", author)).startsWith(text);
              });
      case 1 ->
          through.inTransaction(
              commits,
              () -> {
                through
                    .sql()
                    .update(
                        "update stock set copies = ? where book_id = ?", text.hashCode() % 9, book);
                assertThat(through.read("page", book)).endsWith("[" + text.hashCode() % 9 + "]");
              });
      case 2 ->
          through
              .context()
              .getBean(Library.Shelves.class)
              .move(book, "s" + random.nextInt(LibraryDatabase.SHELVES));
      case 3 ->
          through
              .sql()
              .update("update book set title = ?, author_id = ? where id = ?", text, author, book);
      case 4 -> through.sql().update("insert into sale values (?)", book);
      case 5 -> through.sql().update("call restock(?)", book);
      case 6 ->
          through.inTransaction(
              commits,
              () -> {
                through.sql().update("delete from author where id = ?", author);
                through.sql().update("insert into author values (?, ?)", author, text);
              });
      case 7 ->
          through
              .sql()
              .batchUpdate(
                  "delete from book where id = " + book,
                  "insert into book values (%d, %d, '%s', 's%d')"
                      .formatted(book, author, text, book % LibraryDatabase.SHELVES));
      default ->
          through.sql().update("update stocked set copies = copies + 1 where book_id = ?", book);
    }
    check("author", author);
    Stream.of("book", "stock", "page").forEach(method -> check(method, book));
    check("shelf", book % LibraryDatabase.SHELVES);
  }

  private void check(String method, int id) {
    assertThat(any(random).read(method, id))
        .as("%s(%d)", method, id)
        .isEqualTo(database.truth(method, id));
  }

  /**
   * Its session has entities, and its snapshot is older than a write. Only what it leaves is
   * judged.
   */
  private void readLate(Instance reader) {
    int book = random.nextInt(LibraryDatabase.BOOKS);
    Instance writer = any(random);
    reader.inTransaction(
        true,
        () -> {
          reader.context().getBean(Library.Shelves.class).on("s" + book % LibraryDatabase.SHELVES);
          if (book % 2 == 0) {
            reader.entities().find(Library.Book.class, book);
          } else {
            reader
                .entities()
                .createQuery("from Book where id = " + book, Library.Book.class)
                .getResultList();
          }
          Apps.inBackground(
                  () ->
                      writer
                          .sql()
                          .update(
                              "update book set title = concat('late ', length(title)) where id = ?",
                              book))
              .join();
          try {
            reader.read("book", book);
          } catch (jakarta.persistence.EntityNotFoundException goneFromTheSecondLevel) {
            assertThat(book % 2).isZero();
          }
          reader.read("shelf", book % LibraryDatabase.SHELVES);
        });
    Stream.of("book", "page").forEach(method -> check(method, book));
    check("shelf", book % LibraryDatabase.SHELVES);
  }

  private void drive(int steps) {
    for (int step = 0; step < steps; step++) {
      int choice = random.nextInt(10);
      if (choice < 3) {
        write(any(random));
      } else if (choice == 3) {
        readLate(any(random));
      } else {
        String method = METHODS.get(random.nextInt(METHODS.size()));
        check(method, random.nextInt(keysOf(method)));
      }
    }
    checkAll();
  }

  private void writeOutside(Duration bound) {
    int book = random.nextInt(LibraryDatabase.BOOKS);
    checkAll();
    database.run("update stock set copies = copies + 100 where book_id = " + book);
    database.run(
        "update author set name = 'outside %d' where id = %d"
            .formatted(random.nextInt(1_000), book % LibraryDatabase.AUTHORS));
    await().atMost(bound).pollInSameThread().untilAsserted(this::checkAll);
  }

  private CompletableFuture<Boolean> keepLoading() {
    Random dice = new Random(random.nextLong());
    return Apps.inBackground(
        () -> {
          while (!over) {
            String method = METHODS.get(dice.nextInt(METHODS.size()));
            try {
              any(dice).read(method, dice.nextInt(keysOf(method)));
            } catch (jakarta.persistence.EntityNotFoundException deletedBetweenItsStatements) {
              continue;
            }
            LockSupport.parkNanos(200_000);
          }
          return true;
        });
  }

  @ParameterizedTest
  @CsvSource({"PostgreSQL, spring", "MariaDB, spring", "PostgreSQL, json"})
  void noReadIsStale(String kind, String format) throws Exception {
    database = new LibraryDatabase(kind);
    Path silence =
        Files.writeString(Local.folder("library").resolve("logback.xml"), "<configuration/>");
    ChildProcess first =
        AtExit.close(
                new ChildProcess(
                    Stream.of(
                            Stream.of(
                                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                                "-XX:TieredStopAtLevel=1",
                                "-Dlogback.configurationFile=" + silence,
                                "-cp",
                                System.getProperty("java.class.path"),
                                Library.class.getName(),
                                "--logging.config=" + silence,
                                "--spring.data.redis.url=" + redis.url()),
                            database.properties().stream().map(property -> "--" + property))
                        .flatMap(part -> part)
                        .toList(),
                    Map.of(),
                    Local.folder("library").resolve("log")))
            .awaitOutput("It has read a lot");
    start("keepwarm.format=" + format);
    start("keepwarm.format=" + format);
    warm();
    List<CompletableFuture<Boolean>> others = List.of(keepLoading(), keepLoading());

    drive(STEPS);
    writeOutside(ofSeconds(10));

    first.close();
    drive(STEPS / 4);
    writeOutside(ofSeconds(10));

    database.cutFeed();
    drive(STEPS / 4);
    writeOutside(ofSeconds(10));
    database.mendFeed();
    drive(STEPS / 4);

    over = true;
    others.forEach(CompletableFuture::join);
    warm();
  }

  @ParameterizedTest
  @ValueSource(strings = {"PostgreSQL", "MariaDB"})
  void onlyWhatReadAChangeIsLoadedAgain(String kind) throws Exception {
    database = new LibraryDatabase(kind);
    Instance only = start("keepwarm.defaults.near-cache=1MB");
    warm();
    assertThat(METHODS.stream().map(only::rung))
        .containsExactly("rows", "rows", "rows", "rows", "table", "rows");

    only.sql().update("insert into visit values (1)");
    assertThat(loadsOf(this::checkAll)).isZero();

    await()
        .pollInSameThread()
        .untilAsserted(
            () -> {
              // A commit that is slow, as on a busy machine, bars its table.
              only.sql()
                  .update("update book set title = concat('new ', length(title)) where id = 3");
              assertThat(loadsOf(this::checkAll))
                  .as("the book, its page, its author and its shelf")
                  .isEqualTo(4);
            });

    database.run(
        "create or replace view stocked as select book_id, copies + 1 as copies from stock");
    await().untilAsserted(() -> assertThat(only.read("stock", 5)).isEqualTo("[6]"));
    only.sql().execute("create or replace view stocked as select book_id, copies from stock");
    checkAll();

    // The only instance restarts, and a row changes while it is away.
    warm();
    instances.clear();
    only.context().close();
    database.run("update author set name = 'meanwhile'");
    start();
    checkAll();

    // Redis loses the board, and not the values.
    warm();
    StringRedisTemplate keys = instances.get(0).context().getBean(StringRedisTemplate.class);
    keys.delete(keys.keys("keepwarm:board:*:rows"));
    drive(60);
    warm();
  }
}
