package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MainTest {
  @TempDir Path folder;
  private final StringWriter output = new StringWriter();

  private int run(String... arguments) {
    return Main.commandLine()
        .setOut(new PrintWriter(output))
        .setErr(new PrintWriter(output, true))
        .execute(arguments);
  }

  @Test
  void everyCommandHasHelpAndAVersion() {
    for (String command : Main.commandLine().getSubcommands().keySet()) {
      assertThat(run(command, "--help") + run(command, "--version")).isZero();
      assertThat(output.toString()).contains("Usage: keepwarm " + command);
    }
  }

  @Test
  void aMistakeExitsWithTwoAndNoStackTrace() throws IOException {
    assertThat(
            run(
                "worker",
                "-c",
                Files.writeString(folder.resolve("k.yaml"), "kafak: {}").toString()))
        .isEqualTo(2);
    assertThat(output.toString())
        .hasLineCount(4)
        .contains("k.yaml:1: kafak: unknown setting; did you mean kafka?");
    assertThat(List.of(run(), run("nonsense"), run("check", "-c", "no-such-file"))).containsOnly(2);
  }

  @Test
  void simulatePrintsOneObjectPerPolicy() throws IOException {
    Path trace = folder.resolve("trace.csv.gz");
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(trace))) {
      out.write("time,key\n0,a\n400000,a\n".getBytes(UTF_8));
    }
    assertThat(
            run(
                "simulate",
                "--trace",
                trace.toString(),
                "--ttl",
                "300s",
                "--load",
                "500ms",
                "--json"))
        .isZero();
    assertThat(output.toString())
        .contains(
            "{\"minReadsPerTtl\":null,\"repeatWaits\":1,\"loads\":2,\"calls\":2,\"recommended\":\"No setting saves",
            "\"cacheAside\":{\"repeatWaits\":1,\"loads\":2,\"calls\":2}}",
            "{\"minReadsPerTtl\":1,",
            "{\"minReadsPerTtl\":0.25,");
  }

  /** Simulates 200 keys that are each read every third TTL, for so many TTLs of 10 s. */
  private int simulateRareKeys(int ttls, String... more) throws IOException {
    Path trace =
        Files.write(
            folder.resolve("trace.csv"),
            Stream.concat(
                    Stream.of("offset_ms,key"),
                    IntStream.range(0, ttls * 200 / 3)
                        .mapToObj(read -> read * 150 + ",/items/" + read % 200 + "?a"))
                .toList());
    return run(
        Stream.concat(
                Stream.of("simulate", "--trace=" + trace, "--ttl=10s", "--load=5ms", "--batch=100"),
                Stream.of(more))
            .toArray(String[]::new));
  }

  @Test
  void renewalIsRecommendedWhereItSavesBoth() throws IOException {
    assertThat(simulateRareKeys(12, "--renew-for=1h", "--change-rate=0")).isZero();
    assertThat(output.toString()).contains("Recommended: renewFor: 1h");
  }

  @Test
  void aSettingThatRemembersMoreThanTheTraceHoldsIsNotRecommended() throws IOException {
    assertThat(simulateRareKeys(12)).isZero();
    assertThat(output.toString())
        .doesNotContain("Recommended: minReadsPerTtl: 0.1", "Recommended: minReadsPerTtl: 0.02")
        .contains("too short to show the full cost of 0.1 and 0.02", "64 TTLs");
    output.getBuffer().setLength(0);
    assertThat(simulateRareKeys(70)).isZero();
    assertThat(output.toString()).doesNotContain("too short").contains("needs a batchQuery");
  }

  @Test
  void aKeyPatternThatFailsSaysWhy() throws IOException {
    assertThat(simulateRareKeys(1, "--key-pattern=/items/(\\d+)$")).isEqualTo(2);
    assertThat(simulateRareKeys(1, "--key-pattern=(")).isEqualTo(2);
    assertThat(output.toString())
        .contains("the first is \"/items/0?a\"", "Unclosed group")
        .doesNotContain("Exception");
  }

  @Test
  void checkWarnsOfALongTailThatIsLoadedKeyByKey() throws IOException {
    String yaml =
        """
        kafka: {bootstrapServers: "localhost:1"}
        redis: {url: "redis://localhost:1"}
        origins: {db: {jdbc: {url: "jdbc:postgresql://localhost:1/db"}}}
        caches:
          single: {origin: db, ttl: 1m, minReadsPerTtl: 0.1, query: "select :key"}
          usual: {origin: db, ttl: 1m, query: "select :key"}
          batched: {origin: db, ttl: 1m, minReadsPerTtl: 0.1, batchQuery: "select id as _key from t where id in (:keys)"}
        """;
    assertThat(run("check", "--offline", "-c" + Files.writeString(folder.resolve("k.yaml"), yaml)))
        .isZero();
    assertThat(output.toString()).containsOnlyOnce("WARNING").contains("WARNING cache single");
  }

  @Test
  void anOfflineCheckNeedsNoServersAndNoSecrets() throws IOException {
    String yaml =
        """
        kafka: {bootstrapServers: "${KEEPWARM_TEST_UNSET}"}
        redis: {url: "${KEEPWARM_TEST_UNSET}", password: {file: /no/such/secret}, caFile: /no/such/ca}
        origins: {db: {jdbc: {url: "${KEEPWARM_TEST_UNSET}"}}}
        caches: {item: {origin: db, ttl: "${KEEPWARM_TEST_UNSET}", query: "select :key"}}
        """;
    assertThat(
            run(
                "check",
                "--offline",
                "-c",
                Files.writeString(folder.resolve("k.yaml"), yaml).toString()))
        .isZero();
    assertThat(output.toString())
        .contains(
            "1 cache on 1 origin",
            "redis.url: the environment variable KEEPWARM_TEST_UNSET is not set",
            "/no/such/secret");
    assertThat(
            run(
                "check",
                "--offline",
                "-c",
                Files.writeString(folder.resolve("k.yaml"), yaml.replace(":key", ":id"))
                    .toString()))
        .isEqualTo(2);
  }

  @Test
  void completionKnowsEveryCommandAndItsOptions() {
    assertThat(run("completion")).isZero();
    assertThat(output.toString())
        .contains(Main.commandLine().getSubcommands().keySet())
        .contains("--offline", "complete -F");
  }
}
