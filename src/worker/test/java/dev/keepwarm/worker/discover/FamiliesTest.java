package dev.keepwarm.worker.discover;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.core.model.KeyPattern;
import dev.keepwarm.core.model.KeyRules;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FamiliesTest {
  private static final List<String> WORDS =
      List.of(
          "how", "to", "the", "best", "red", "tea", "garden", "cook", "rice", "2026", "top", "10",
          "ways", "café", "why", "night", "winter", "review", "guide", "cheap");

  private final Random random = new Random(1);

  /** Each kind's keys, and the family that they should make. */
  private Map<String, Supplier<String>> kinds() {
    Map<String, Supplier<String>> kinds = new LinkedHashMap<>();
    kinds.put("product:{number}", () -> "product:" + number());
    kinds.put("product:{number}:reviews", () -> "product:" + number() + ":reviews");
    kinds.put(":1:category:{number}", () -> ":1:category:" + number());
    kinds.put("prices::{number}", () -> "prices::" + number());
    kinds.put(
        "laravel_database_laravel_cache_:post.{number}",
        () -> "laravel_database_laravel_cache_:post." + number());
    kinds.put(
        "laravel_database_laravel_cache_:{hash}",
        () -> "laravel_database_laravel_cache_:" + text("0123456789abcdef", 40));
    kinds.put("flask_cache_item_{number}", () -> "flask_cache_item_" + number());
    kinds.put("flask_cache_view//shops/{number}", () -> "flask_cache_view//shops/" + number());
    kinds.put(
        "views/offers/{number}-{number}", () -> "views/offers/" + number() + "-2026" + number());
    kinds.put("order-{uuid}", () -> "order-" + new UUID(random.nextLong(), random.nextLong()));
    kinds.put(
        "article:{text}",
        () ->
            "article:"
                + Stream.generate(() -> WORDS.get(random.nextInt(WORDS.size())))
                    .limit(4)
                    .collect(joining("-")));
    kinds.put(
        "user:{text}:profile", () -> "user:" + text("abcdefghijklmnopqrstuvwxyz", 7) + ":profile");
    kinds.put("mail|{text}", () -> "mail|" + text("abcdefgh", 6) + "@example.org");
    kinds.put("sess:{text}", () -> "sess:" + text("ABCDEFGHIJabcdefghij0123456789-_", 32));
    kinds.put("link:{text}", () -> "link:" + text("0123456789abcdef", 6));
    kinds.put(
        "tenant:{number}:v2:page:{number}",
        () -> "tenant:" + random.nextInt(30) + ":v2:page:" + number());
    kinds.put("{cart:{number}}:total", () -> "{cart:" + number() + "}:total");
    kinds.put("sku{number}", () -> "sku" + number());
    return kinds;
  }

  private int number() {
    return random.nextInt(1_000_000);
  }

  private String text(String letters, int length) {
    return random
        .ints(length, 0, letters.length())
        .mapToObj(at -> letters.substring(at, at + 1))
        .collect(joining());
  }

  private static List<String> labels(List<Family> families) {
    assertThat(families)
        .allSatisfy(
            family ->
                assertThat(family.keys())
                    .allMatch(
                        key ->
                            family.parts().isEmpty()
                                || new KeyRules(
                                        family.prefix(), new KeyPattern(family.pattern()), null)
                                    .claims(key)));
    return families.stream().map(Family::label).toList();
  }

  @ParameterizedTest
  @ValueSource(ints = {40, 3_000})
  void eachFrameworksKeysMakeOneFamilyAloneAndAmongTheOthers(int count) {
    Set<String> all = new LinkedHashSet<>();
    kinds()
        .forEach(
            (label, keys) -> {
              Set<String> own = Stream.generate(keys).limit(count).collect(toSet());
              assertThat(labels(Families.of(own, 200))).containsExactly(label);
              all.addAll(own);
            });
    assertThat(labels(Families.of(all, 200))).containsExactlyInAnyOrderElementsOf(kinds().keySet());
  }

  @Test
  void aSmallFamilyAndSingleKeysShowBesideALargeOne() {
    List<String> keys =
        new ArrayList<>(
            List.of("homepage", "app:brand:1", "app:brand:2", "app:brand:3", "config:flags"));
    IntStream.range(0, 5_000).forEach(id -> keys.add("app:product:" + id));
    List<Family> found = Families.of(keys, 200);
    assertThat(labels(found))
        .containsExactly("app:product:{number}", "app:brand:{number}", "config:flags", "homepage");
    assertThat(found)
        .extracting(Family::prefix)
        .containsExactly("app:product:", "app:brand:", "config:", "");
  }

  @Test
  void manyCachesUnderOnePrefixStayApartAndPastTheLimitAreOne() {
    List<String> keys =
        Stream.generate(() -> text("abcdefghijklmnop", 6))
            .limit(60)
            .flatMap(name -> IntStream.range(0, 30).mapToObj(id -> "app:" + name + ":" + id))
            .toList();
    assertThat(Families.of(keys, 200)).hasSize(60);
    assertThat(Families.of(keys, 50))
        .hasSize(51)
        .last()
        .matches(rest -> rest.parts().isEmpty() && rest.keys().size() == 300);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ' ',
      value = {
        "page:en: page:en:{text}",
        "page:en:,page:de:,page:pt-BR: page:{text}:{text}",
        "acme:page:en:,globex:page:en: {text}:page:en:{text}",
        "tenant:1:page:en:,tenant:2:page:en: tenant:{text}:page:en:{text}",
        "t1:page:en:,t2:page:en: {text}:page:en:{text}",
        "acme:page:en:,acme:page:de:,globex:page:en:,globex:page:de: {text}:page:{text}:{text}"
      })
  void slugsAreOneFamilyInEveryLocaleAndForEveryTenant(String prefixes, String label) {
    for (int vocabulary : List.of(3, 8, WORDS.size())) {
      Set<String> keys = new LinkedHashSet<>();
      for (int i = 0; i < 2_000; i++) {
        String slug =
            WORDS.get(random.nextInt(vocabulary))
                + "-"
                + List.of("wool", "silk", "linen", "soft-felt").get(random.nextInt(4))
                + "-"
                + random.nextInt(50);
        Stream.of(prefixes.split(",", -1)).forEach(prefix -> keys.add(prefix + slug));
      }
      assertThat(labels(Families.of(keys, 200))).containsExactly(label);
    }
  }

  @Test
  void kindsOfValueThatOnlyLookAlikeStayApart() {
    List<String> prefixes =
        List.of(
            "user:detail:",
            "order:detail:",
            "app:user-profile-",
            "app:user-settings-",
            "app:product-price-",
            "app:product-stock-",
            "app:order-total-",
            "app:order-lines-",
            "v1:cart:",
            "v2:cart:",
            "item:id:",
            "item:no:");
    List<String> keys =
        prefixes.stream()
            .flatMap(prefix -> IntStream.range(0, 300).mapToObj(id -> prefix + id))
            .toList();
    assertThat(Families.of(keys, 200))
        .extracting(Family::prefix)
        .containsExactlyInAnyOrderElementsOf(prefixes);
  }

  @Test
  void pathsAndNamesWithManyKeysEachAreIds() {
    List<String> keys = new ArrayList<>();
    for (int i = 0; i < 1_000; i++) {
      String name = text("abcdefghijklmnop", 6);
      keys.add("page:/" + name + (i % 3 == 0 ? "" : "/" + text("abcdefghijklmnop", 5)));
      IntStream.range(0, 30).forEach(id -> keys.add("blog:" + name + ":post:" + id));
    }
    assertThat(labels(Families.of(keys, 200)))
        .containsExactly("blog:{text}:post:{number}", "page:/{any}");
  }
}
