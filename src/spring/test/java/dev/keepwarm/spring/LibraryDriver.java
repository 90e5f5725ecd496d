package dev.keepwarm.spring;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.library.Library;
import dev.keepwarm.spring.library.LibraryDatabase;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Instances that never evict, driven by seeded reads and writes. Each read is compared with what
 * plain SQL gives, while other threads keep loading, so that loads and commits overlap.
 */
abstract class LibraryDriver {
  static final List<String> METHODS = List.of("author", "book", "shelf", "stock", "scarce", "page");

  record Instance(ConfigurableApplicationContext context) {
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

  final LocalRedis redis = new LocalRedis(Local.freePort());
  final List<Instance> instances = new CopyOnWriteArrayList<>();
  final Random random = new Random(Long.getLong("keepwarm.seed", 34));
  LibraryDatabase database;
  volatile boolean over;
  long judged;

  @AfterEach
  void stop() {
    over = true;
    AtExit.closeAll();
  }

  Instance start(String... more) {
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

  static int keysOf(String method) {
    return switch (method) {
      case "author" -> LibraryDatabase.AUTHORS;
      case "shelf", "scarce" -> LibraryDatabase.SHELVES;
      default -> LibraryDatabase.BOOKS;
    };
  }

  private Instance any(Random dice) {
    return instances.get(dice.nextInt(instances.size()));
  }

  void checkAll() {
    for (String method : METHODS) {
      for (int id = 0; id < keysOf(method); id++) {
        check(method, id);
      }
    }
  }

  long loadsOf(Runnable reads) {
    long before = Library.LOADS.get();
    reads.run();
    return Library.LOADS.get() - before;
  }

  /** Until every value is proven, and so needs no load. */
  void warm() {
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
    judged++;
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

  void drive(int steps) {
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

  void writeOutside(Duration bound) {
    int book = random.nextInt(LibraryDatabase.BOOKS);
    checkAll();
    database.run("update stock set copies = copies + 100 where book_id = " + book);
    database.run(
        "update author set name = 'outside %d' where id = %d"
            .formatted(random.nextInt(1_000), book % LibraryDatabase.AUTHORS));
    await().atMost(bound).pollInSameThread().untilAsserted(this::checkAll);
  }

  CompletableFuture<Boolean> keepLoading() {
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
}
