package dev.keepwarm.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import java.io.Serializable;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.core.StringRedisTemplate;

/** {@link CacheableEach} in both formats, on two instances. */
@Timeout(120)
class EachIT {
  private static final List<List<Long>> CALLS = new CopyOnWriteArrayList<>();
  private static volatile String name = "first";

  public record Item(long id, String name) implements Serializable {}

  static class Items {
    private static List<Item> load(Collection<Long> ids) {
      CALLS.add(List.copyOf(ids));
      if (ids.contains(-1L)) {
        throw new IllegalStateException("no such shelf");
      }
      LockSupport.parkNanos(MILLISECONDS.toNanos(5));
      return ids.stream()
          .filter(id -> id < 1_000)
          .sorted(Comparator.reverseOrder())
          .map(id -> new Item(id, name))
          .toList();
    }

    @Cacheable("item")
    public Item one(long id) {
      return load(List.of(id)).stream().findAny().orElseThrow();
    }

    @CacheableEach(value = "item", keyOf = "#element.id")
    public List<Item> list(List<Long> ids) {
      return load(ids);
    }

    @CacheableEach("item")
    public Map<Long, Item> map(Set<Long> ids) {
      return load(ids).stream().collect(toMap(Item::id, item -> item));
    }

    @CacheableEach(value = "item", keyOf = "#element.name")
    public List<Item> misnamed(Collection<Long> ids) {
      return load(ids);
    }

    @CacheEvict("item")
    public void evict(long id) {}
  }

  static class TwoParameters {
    @CacheableEach("item")
    public Map<Long, Item> in(String locale, List<Long> ids) {
      return Map.of();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Items.class)
  static class Application {}

  private final LocalRedis redis = new LocalRedis(Local.freePort());

  @BeforeEach
  void forget() {
    CALLS.clear();
    name = "first";
  }

  @AfterEach
  void stop() {
    AtExit.closeAll();
  }

  private ConfigurableApplicationContext start(String... properties) {
    return Apps.start(
        Application.class,
        redis,
        Stream.concat(
                Stream.of(Apps.NO_DATABASE, "spring.cache.redis.time-to-live=1m"),
                Stream.of(properties))
            .toArray(String[]::new));
  }

  private static List<Long> idsOf(Collection<Item> items) {
    return items.stream().map(Item::id).toList();
  }

  @ParameterizedTest
  @CsvSource({"spring, 0", "json, 1MB"})
  void itSharesItsEntriesAndLoadsEachIdOnce(String format, String near) {
    ConfigurableApplicationContext context =
        start("keepwarm.format=" + format, "keepwarm.defaults.near-cache=" + near);
    Items items = context.getBean(Items.class);
    items.one(2);
    assertThat(idsOf(items.list(List.of(3L, 2L, 1_000L, 1L, 3L)))).containsExactly(3L, 2L, 1L);
    assertThat(items.one(3)).isEqualTo(new Item(3, "first"));
    assertThat(items.map(new LinkedHashSet<>(List.of(1L, 3L))).keySet()).containsExactly(1L, 3L);
    assertThat(items.list(List.of())).isEmpty();
    assertThat(CALLS).containsExactly(List.of(2L), List.of(3L, 1_000L, 1L), List.of());

    CALLS.clear();
    name = "second";
    items.evict(1);
    assertThat(items.list(List.of(1L, 2L, 1_000L)))
        .containsExactly(new Item(1, "second"), new Item(2, "first"));
    assertThat(CALLS).containsExactly(List.of(1L, 1_000L));
    assertThatThrownBy(() -> items.one(1_000))
        .as("an id with no element is not cached")
        .isInstanceOf(java.util.NoSuchElementException.class);

    CALLS.clear();
    assertThatThrownBy(() -> items.list(List.of(-1L, 4L))).hasMessage("no such shelf");
    assertThat(idsOf(items.misnamed(List.of(2L, 4L, 5L)))).containsExactly(2L, 5L, 4L);
    assertThat(idsOf(items.list(List.of(4L)))).containsExactly(4L);
    assertThat(CALLS).containsExactly(List.of(-1L, 4L), List.of(4L, 5L), List.of(4L));

    CALLS.clear();
    List<Items> both = List.of(items, start("keepwarm.format=" + format).getBean(Items.class));
    Apps.atOnce(
        16,
        caller -> {
          Random random = new Random(caller);
          List<Long> ids = random.longs(100, 300).distinct().limit(60).boxed().toList();
          assertThat(idsOf(both.get(caller % 2).list(ids))).isEqualTo(ids);
          return true;
        });
    assertThat(CALLS.stream().flatMap(List::stream)).doesNotHaveDuplicates();
  }

  @Test
  void warmIdsTakeOneCommand() {
    ConfigurableApplicationContext context = start();
    StringRedisTemplate server = context.getBean(StringRedisTemplate.class);
    List<Long> ids = LongStream.range(0, 100).boxed().toList();
    context.getBean(Items.class).list(ids);
    long before = Apps.commands(server, "mget");
    long singles = Apps.commands(server, "get") + Apps.commands(server, "pttl");
    assertThat(context.getBean(Items.class).list(ids)).hasSize(100);
    assertThat(Apps.commands(server, "mget")).isEqualTo(before + 1);
    assertThat(Apps.commands(server, "get") + Apps.commands(server, "pttl")).isEqualTo(singles);
    assertThat(CALLS).hasSize(1);
  }

  @Test
  void aBatchIsRebuiltByOneCall() throws Exception {
    ConfigurableApplicationContext context =
        start("keepwarm.defaults.rebuild=true", "keepwarm.defaults.verify-rebuilds=false");
    context.getBean(Items.class).list(List.of(1L, 2L, 3L));
    context.getBean(Items.class).one(4);
    CALLS.clear();
    Map<String, LoadedValue> rebuilt =
        Apps.shelf(context, "item").rebuildAll(List.of("1", "4", "3", "9"));
    assertThat(CALLS).containsExactly(List.of(1L, 3L), List.of(4L));
    assertThat(rebuilt.get("3").bytes())
        .isEqualTo(Apps.shelf(context, "item").warm.peek("3").join().orElseThrow());
    assertThat(rebuilt.get("9").isVeto()).as("no call has been recorded for it").isTrue();
  }

  @Test
  void aParameterThatIsNoPartOfTheKeysStopsTheStart() {
    assertThatThrownBy(
            () ->
                Apps.start(
                    Application.class,
                    redis,
                    beans -> beans.registerBean(TwoParameters.class),
                    Apps.NO_DATABASE))
        .hasStackTraceContaining("TwoParameters.in must take one parameter");
  }
}
