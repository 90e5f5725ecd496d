package dev.keepwarm.worker.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LaneTest {
  private static final Map<String, String> VARIABLES =
      Map.of(
          "DEPOT_TOKEN",
          "s3cret",
          "DEPOT_EU_TOKEN",
          "s3cret",
          "DEPOT_SHARED",
          "s3cret",
          "SHOP_TOKEN",
          "s3cret",
          "HOME",
          "/home");

  @TempDir Path folder;

  @BeforeEach
  void layOutSecrets() throws IOException {
    for (String file : List.of("depot/token", "depot/main", "shop/token", "depot-eu/token")) {
      Path secret = folder.resolve("secrets").resolve(file);
      Files.createDirectories(secret.getParent());
      Files.writeString(secret, "s3cret");
    }
    Files.createSymbolicLink(folder.resolve("secrets/depot/link"), Path.of("../shop/token"));
    Files.createSymbolicLink(folder.resolve("secrets/depot/..data"), Path.of("."));
    Files.createDirectory(folder.resolve("teams"));
    Files.writeString(
        folder.resolve("teams/depot-eu.yaml"),
        "caches: {eu: {origin: main, ttl: 1m, path: '/{key}'}}");
  }

  /** The problem of depot.yaml, which has this origin; null if it has none. */
  private String problemOf(String origin, String mainSettings) throws IOException {
    String secrets = folder.resolve("secrets").toString();
    Files.writeString(
        folder.resolve("teams/depot.yaml"),
        "origins: {own: {"
            + origin.replace("SECRETS", secrets)
            + "}}\ncaches: {stock: {origin: own, ttl: 1m, "
            + (origin.startsWith("jdbc")
                ? "query: 'select :key'"
                : origin.startsWith("java") ? "loader: com.example.Loader" : "path: '/{key}'")
            + "}}");
    Path main =
        Files.writeString(
            folder.resolve("keepwarm.yaml"),
            """
        kafka: {bootstrapServers: "localhost:1"}
        redis: {url: "redis://localhost:1", password: {file: %s/depot/main}}
        include: [teams/*.yaml]
        teamSecrets: secrets
        origins: {main: {http: {baseUrl: "http://localhost", headers: {Key: "${DEPOT_SHARED}"}}}}
        %s
        """
                .formatted(secrets, mainSettings));
    TeamFiles files = new TeamFiles(WorkerConfig.read(main, VARIABLES), sections -> {}, null);
    files.take(files.look(), (file, version) -> false);
    return files.states().stream()
        .filter(state -> state.file().endsWith("depot.yaml"))
        .findAny()
        .orElseThrow()
        .problem();
  }

  private static String origin(String typed) {
    return typed.startsWith("j")
        ? typed
        : "http: {baseUrl: 'http://localhost', headers: {Key: " + typed + "}}";
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      '${SHOP_TOKEN}' | begin with DEPOT_
      'a ${HOME:-b}' | begin with DEPOT_
      '${DEPOT_EU_TOKEN}' | depot-eu.yaml
      '${DEPOT_SHARED}' | the main file's
      {file: SECRETS/shop/token} | at or under
      {file: SECRETS/depot-eu/token} | at or under
      {file: SECRETS/depot/../shop/token} | at or under
      {file: SECRETS/depot/link} | at or under
      {file: SECRETS/depot/main} | the main file's
      {file: SECRETS/depot/..data/main} | the main file's
      java: {} | a class
      jdbc: {url: 'jdbc:postgresql://localhost/a?socketFactory=a.B'} | socketFactory
      jdbc: {url: 'jdbc:postgresql://localhost/a', properties: {sslrootcert: /etc/passwd}} | sslrootcert
      jdbc: {url: 'jdbc:mariadb://localhost/a?allowLocalInfile=true'} | allowLocalInfile
      jdbc: {url: 'jdbc:mariadb://address=(host=a)(localSocket=/b)/a'} | a plain one
      """)
  void whatIsNotTheTeamsIsRefusedUnlessTheMainFileTrustsIt(String typed, String named)
      throws IOException {
    assertThat(problemOf(origin(typed), ""))
        .contains("depot.yaml", named, "trustIncludes")
        .doesNotContain("s3cret");
    assertThat(problemOf(origin(typed), "trustIncludes: true")).isNull();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'${DEPOT_TOKEN}'",
        "'${DEPOT_UNSET:-none}'",
        "{file: SECRETS/depot/token}",
        "jdbc: {url: 'jdbc:postgresql://a:1,b:2/shop?sslmode=require&user=a', password: '${DEPOT_TOKEN}', properties: {currentSchema: b}}"
      })
  void whatIsTheTeamsIsTaken(String typed) throws IOException {
    assertThat(problemOf(origin(typed), "")).isNull();
  }
}
