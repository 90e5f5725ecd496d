package dev.keepwarm.worker.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TeamFilesTest {
  @TempDir Path folder;
  private TeamFiles files;

  @BeforeEach
  void start() throws IOException {
    Files.createDirectory(folder.resolve("teams"));
    Path main =
        Files.writeString(
            folder.resolve("keepwarm.yaml"),
"""
kafka: {bootstrapServers: "localhost:1"}
redis: {url: "redis://localhost:1"}
include: [teams/*.yaml]
origins: {db: {java: {}}, counted: {java: {}, includeReaders: true}}
caches: {product: {origin: counted, ttl: 1m, keyPattern: '[0-9]+'}}
""");
    files = new TeamFiles(WorkerConfig.read(main, Map.of()), sections -> {}, null);
  }

  private static String cache(String name, String more) {
    return "caches: {" + name + ": {origin: db, ttl: 1m, " + more + "}}\n";
  }

  private void write(String name, String text) throws IOException {
    Files.writeString(folder.resolve("teams").resolve(name), text);
  }

  private Set<String> caches() {
    files.take(files.look(), (file, version) -> false);
    return files.config().caches().keySet();
  }

  private List<String> problems() {
    return files.states().stream().map(TeamFiles.State::problem).filter(Objects::nonNull).toList();
  }

  @Test
  void filesComeChangeAndGo() throws IOException {
    write("a.yaml", "owner: depot\n" + cache("stock", ""));
    write(".a.yaml", "an editor's");
    write("a.yaml.bak", "a copy");
    assertThat(caches()).containsExactly("product", "stock");
    assertThat(files.config().ownerOf("stock")).isEqualTo("depot");
    String stamp = files.config().cache("stock").stamp();
    write(
        "a.yaml",
        "\ufeff# Saved otherwise\r\nowner: 'depot'\r\ncaches:\r\n  stock:\r\n    ttl: 1m\r\n    origin: db\r\n  more: {origin: db, ttl: 5m}");
    assertThat(caches()).contains("more");
    assertThat(files.config().cache("stock").stamp()).isEqualTo(stamp);
    Files.delete(folder.resolve("teams/a.yaml"));
    assertThat(caches()).containsExactly("product");
    assertThat(files.states()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
    caches: {stock: {origin: db, tll: 1m}} | a.yaml:1: caches.stock.tll: unknown setting
    caches: {stock: [ | a.yaml:1: not valid YAML
    '' | the file is empty
    namespace: other | namespace: unknown setting
    origins: {api: {http: {baseUrl: '${A_UNSET}'}}} | A_UNSET is not set
    origins: {db: {java: {}}} | the main file already has the origin named db
    caches: {mine: {origin: db, ttl: 1m}} | b.yaml already has the cache named mine
    caches: {stock: {origin: db, ttl: 1m, keyPrefix: 'mine:'}} | could take the keys of cache mine
    caches: {stock: {origin: db, ttl: 1m, keyPrefix: 'mine:1:'}} | could take the keys of cache mine
    caches: {stock: {origin: db, ttl: 1m, keyPrefix: 'prod'}} | could take the keys of cache product
    caches: {stock: {origin: theirs, ttl: 1m}} | no origin is named "theirs"
    caches: {stock: {origin: db, ttl: 1m, redis: depot}} | no entry of redisServers is named "depot"
    {redisServers: {r: {url: 'redis://127.0.0.1:1'}}, caches: {stock: {origin: db, redis: r, ttl: 1m, keyPrefix: 'mine:'}}} | could take the keys
    {redisServers: {r: {url: 'redis://localhost:2'}}, caches: {stock: {origin: counted, redis: r, ttl: 1m}}} | must be in one Redis
    """)
  void aWrongFileKeepsItsLastGoodVersionAndHarmsNoOther(String text, String problem)
      throws IOException {
    write("a.yaml", cache("stock", ""));
    write("b.yaml", "origins: {theirs: {java: {}}}\n" + cache("mine", ""));
    caches();
    WorkerConfig before = files.config();
    write("a.yaml", text);
    assertThat(caches()).containsExactly("product", "stock", "mine");
    assertThat(files.config()).isSameAs(before);
    assertThat(problems()).singleElement().asString().contains("a.yaml", problem);
    write("a.yaml", cache("stock", ""));
    caches();
    assertThat(problems()).isEmpty();
  }

  @Test
  void keysThatCannotMeetAreNoClash() throws IOException {
    write("a.yaml", cache("reviews", "keyPrefix: 'product:reviews:'"));
    write(
        "b.yaml",
        "redisServers: {r: {url: 'redis://localhost:1/2'}}\n"
            + cache("copy", "redis: r, keyPrefix: 'product:'"));
    assertThat(caches()).hasSize(3);
  }

  @Test
  void aCacheCanMoveBetweenFilesAtOnce() throws IOException {
    write("a.yaml", cache("one", ""));
    write("b.yaml", cache("two", ""));
    caches();
    write("a.yaml", cache("two", ""));
    write("b.yaml", cache("three", ""));
    assertThat(caches()).containsExactly("product", "two", "three");
    assertThat(problems()).isEmpty();
  }

  @Test
  void ofTwoNewFilesThatClashTheFleetsOwnWins() throws IOException {
    write("a.yaml", cache("same", ""));
    write("b.yaml", cache("same", ""));
    files.take(files.look(), (file, version) -> file.endsWith("b.yaml"));
    assertThat(files.config().cache("same").team().file()).endsWith("b.yaml");
  }

  @Test
  void aSwapOfSymbolicLinksIsSeen() throws IOException {
    Path teams = folder.resolve("teams");
    for (String version : List.of("one", "two")) {
      Files.writeString(
          Files.createDirectory(teams.resolve(".." + version)).resolve("a.yaml"),
          cache(version, ""));
      Files.move(
          Files.createSymbolicLink(teams.resolve("..next"), Path.of(".." + version)),
          teams.resolve("..data"),
          java.nio.file.StandardCopyOption.ATOMIC_MOVE);
      if (version.equals("one")) {
        Files.createSymbolicLink(teams.resolve("a.yaml"), Path.of("..data/a.yaml"));
      }
      assertThat(caches()).containsExactly("product", version);
    }
  }

  @Test
  void aFolderThatHasGoneIsAProblemAndRemovesNothing() throws IOException {
    write("a.yaml", cache("stock", ""));
    caches();
    Files.move(folder.resolve("teams"), folder.resolve("away"));
    assertThat(caches()).contains("stock");
    assertThat(problems()).singleElement().asString().contains("its folder does not exist");
  }

  @Test
  void aFileThatWouldQuietlyDoTheWrongThingIsRefused() throws IOException {
    write("a.yaml", "owner: a\ngatewayToken: of-a\n" + cache("a", ""));
    assertThat(caches()).contains("a");
    write("copied.yaml", "owner: b\ngatewayToken: of-a\n" + cache("b", ""));
    write("forgot.yaml", "redisServers: {own: {url: 'redis://localhost:2'}}\n" + cache("c", ""));
    write("short.yml", cache("d", ""));
    assertThat(caches()).containsExactly("product", "a");
    assertThat(problems()).hasSize(3);
    assertThat(problems().toString())
        .contains(
            "has the gatewayToken of a.yaml",
            "give its caches redis: own",
            "short.yml: its extension")
        .doesNotContain("of-a");
  }

  @Test
  void aFileThatWasNeverRightStillShowsItsOwner() throws IOException {
    write("a.yaml", "owner: depot\ncaches: {stock: [");
    caches();
    assertThat(files.states()).extracting(TeamFiles.State::owner).containsExactly("depot");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "caches:\n  stock:\n    origin:\u00a0db\n    ttl: 1m\n",
        "caches:\n  stock:\n \u00a0  origin: db\n    ttl: 1m\n"
      })
  void aNoBreakSpaceIsNamedAtItsOwnLine(String text) throws IOException {
    write("a.yaml", text);
    caches();
    assertThat(problems()).singleElement().asString().contains("a.yaml:3", "no-break space");
  }
}
