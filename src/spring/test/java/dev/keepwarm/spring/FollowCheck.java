package dev.keepwarm.spring;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.spring.library.Library;
import dev.keepwarm.spring.library.LibraryDatabase;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.data.redis.core.StringRedisTemplate;

/** No read is stale, through kills and cuts, and little is loaded. */
@Timeout(240)
class FollowCheck extends LibraryDriver {
  private static final int STEPS = Integer.getInteger("keepwarm.steps", 600);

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
