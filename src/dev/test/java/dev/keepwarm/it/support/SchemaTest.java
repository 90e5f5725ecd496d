package dev.keepwarm.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.InputFormat;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.keepwarm.core.Json;
import dev.keepwarm.dev.Local;
import dev.keepwarm.worker.config.WorkerConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

/** The configuration's JSON Schema, against the files that the project shows. */
class SchemaTest {
  private static final Schema SCHEMA =
      SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7)
          .getSchema(WorkerConfig.schema());

  private static List<String> errors(String yaml) {
    return SCHEMA
        .validate(
            Json.MAPPER
                .valueToTree(new Load(LoadSettings.builder().build()).loadFromString(yaml))
                .toString(),
            InputFormat.JSON)
        .stream()
        .map(Object::toString)
        .toList();
  }

  @Test
  void theFileInTheDocsIsUpToDate() {
    assertThat(Local.home().resolve("docs/keepwarm.schema.json"))
        .as("run: bin/keepwarm schema > docs/keepwarm.schema.json")
        .hasContent(WorkerConfig.schema());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "src/worker/archive/keepwarm.sample.yaml",
        "compose/keepwarm.yaml",
        "examples/keepwarm.yaml",
        "examples/laravel/keepwarm.yaml",
        "examples/php/keepwarm.yaml"
      })
  void itTakesWhatAWorkerTakes(String name) throws IOException {
    Path file = Local.home().resolve(name);
    assertThat(WorkerConfig.read(file, Map.of(), unset -> {}).caches()).isNotEmpty();
    assertThat(errors(Files.readString(file))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "tll: 1m",
        "ttl: 600",
        "ttl: 1m, mode: watch",
        "ttl: 1m, batchSize: 0",
        "ttl: 1m, follow: [{tabel: t}]",
        "ttl: 1m, watch: maybe"
      })
  void itMarksAMistake(String settings) {
    assertThat(errors("caches: {item: {origin: db, " + settings + "}}")).isNotEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"origins", "caches"})
  void theChartKnowsTheSameSettings(String section) throws IOException {
    assertThat(
            Json.MAPPER
                .readTree(Local.home().resolve("helm/keepwarm/values.schema.json").toFile())
                .at("/definitions/" + section + "/additionalProperties/properties")
                .properties())
        .map(Map.Entry::getKey)
        .containsExactlyInAnyOrderElementsOf(
            Json.MAPPER
                .readTree(WorkerConfig.schema())
                .at("/properties/" + section + "/additionalProperties/properties")
                .propertyStream()
                .map(Map.Entry::getKey)
                .toList());
  }
}
