package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonDifferenceTest {
  private static JsonDifference ignoring(String... fields) {
    String value = "{\"id\": 1, \"page\": {\"items\": [{\"at\": %d}]}}";
    return new JsonDifference(
        value.formatted(1).getBytes(UTF_8), value.formatted(2).getBytes(UTF_8), Set.of(fields));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"at", "page", "$.page.items[0].at", "$.page.items[*].at", "page.items[*].at"})
  void aFieldIsIgnoredByNameOrByPath(String field) {
    assertThat(ignoring(field).lines()).isEmpty();
    assertThat(ignoring(field).unmatched()).isEmpty();
  }

  @Test
  void aNameThatMatchesNothingIsToldApart() {
    JsonDifference difference = ignoring("id", "$.at");
    assertThat(difference.lines()).containsExactly("$.page.items[0].at: Redis has 1, the origin 2");
    assertThat(difference.unmatched()).containsExactly("$.at");
  }
}
