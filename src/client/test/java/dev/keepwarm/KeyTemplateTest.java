package dev.keepwarm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class KeyTemplateTest {
  private static final KeyTemplate PAGE = KeyTemplate.of("{tenant}:{locale}/{id}");

  @Property(seed = "1")
  void anyPartsComeBack(
      @ForAll @Size(3)
          List<@Chars({':', '/', '%', '3', 'A', '2', '5', 'é', '\n', '$', '\\'}) String> parts) {
    assertThat(PAGE.parse(PAGE.format(parts.toArray())).values()).containsExactlyElementsOf(parts);
  }

  @Test
  void onlySeparatorsAndPercentAreEscaped() {
    assertThat(PAGE.format("a:b c", "50%", 42)).isEqualTo("a%3Ab c:50%25/42");
  }

  @Test
  void aKeyWithASecondSpellingIsRefused() {
    List.of("a:b", "a:b/c:d", "%41:b/c", "a%3a:b/c")
        .forEach(
            key -> assertThatThrownBy(() -> PAGE.parse(key)).hasMessageContaining("does not fit"));
    assertThatThrownBy(() -> KeyTemplate.of("{a}{b}")).hasMessageContaining("needs punctuation");
  }
}
