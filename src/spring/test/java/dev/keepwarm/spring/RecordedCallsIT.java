package dev.keepwarm.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.calls.CallRecord;
import dev.keepwarm.spring.guard.Shelf;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.interceptor.KeyGenerator;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.Sort;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.util.SerializationUtils;

/** A rebuild repeats the call that made the value. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class RecordedCallsIT {
  private static final String SECRET = "of this test";

  record Query(String text, List<Integer> sizes) {}

  static class Search {
    static final Queue<String> calls = new ConcurrentLinkedQueue<>();

    private static String load(String call) {
      calls.add(call);
      return call;
    }

    @Cacheable("search")
    public String byDay(LocalDate day) {
      return load("byDay " + day);
    }

    @Cacheable("search")
    public String byQuery(Query query, Pageable page) {
      return load("byQuery " + query + page);
    }

    @Cacheable(cacheNames = "search", key = "#a + ':' + #b")
    public String bySpel(String a, long b) {
      return load("bySpel " + a + b);
    }

    @Cacheable(cacheNames = "search", keyGenerator = "generator", sync = true)
    public String byGenerator(List<Long> ids) {
      String call = "byGenerator " + ids;
      ids.clear();
      return load(call);
    }

    @Cacheable(cacheNames = "search", key = "'any'")
    public String byAnything(Object anything) {
      return load("byAnything");
    }

    @Cacheable(cacheNames = "search", key = "'task'")
    public String byTask(Runnable task) {
      return load("byTask");
    }

    @Cacheable(cacheNames = "search", key = "'once'")
    public String onlyOnce() {
      if (calls.contains("onlyOnce")) {
        throw new IllegalStateException("secret");
      }
      return load("onlyOnce");
    }

    @Cacheable("other")
    public String other(String id) {
      return load("other " + id);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Search.class)
  static class Application {
    @Bean
    KeyGenerator generator() {
      return (target, method, arguments) -> "made " + arguments[0];
    }
  }

  private final LocalRedis server = new LocalRedis(Local.freePort());
  private ConfigurableApplicationContext caller;
  private Search search;
  private StringRedisTemplate redis;

  /** Another instance's, which knows a call from Redis alone, as a worker does. */
  private Shelf elsewhere;

  private ConfigurableApplicationContext start(String... more) {
    return Apps.start(
        Application.class,
        server,
        Stream.concat(
                Stream.of(
                    Apps.NO_DATABASE,
                    "spring.cache.redis.time-to-live=10m",
                    "keepwarm.caches.search.rebuild=true",
                    // These tests count calls.
                    "keepwarm.caches.search.verify-rebuilds=false",
                    "keepwarm.call-secret=" + SECRET),
                Stream.of(more))
            .toArray(String[]::new));
  }

  @BeforeAll
  void startAll() {
    caller = start();
    search = caller.getBean(Search.class);
    redis = caller.getBean(StringRedisTemplate.class);
    elsewhere = Apps.shelf(start(), "search");
  }

  @BeforeEach
  void reset() {
    redis.delete(redis.keys("*"));
    Search.calls.clear();
  }

  @AfterAll
  void stop() {
    AtExit.closeAll();
  }

  /** The one key that has been cached, once its call is recorded. */
  private String recordedKey() {
    await().until(() -> redis.keys("keepwarm:call:*").size() == 1);
    return redis.keys("search::*").iterator().next().substring("search::".length());
  }

  Stream<Function<Search, String>> calls() {
    return Stream.of(
        bean -> bean.byDay(LocalDate.of(2027, 3, 1)),
        bean ->
            bean.byQuery(
                new Query("red", List.of(1, 2)),
                PageRequest.of(2, 5, Sort.by(Sort.Order.desc("name").ignoreCase()))),
        bean -> bean.bySpel("a:b", 7),
        bean -> bean.byGenerator(new ArrayList<>(List.of(3L, 4L))));
  }

  @ParameterizedTest
  @MethodSource("calls")
  void anotherInstanceRepeatsTheCall(Function<Search, String> call) throws Exception {
    String result = call.apply(search);
    assertThat(elsewhere.loader.load(recordedKey()).bytes())
        .isEqualTo(SerializationUtils.serialize(result));
    assertThat(Search.calls).containsExactly(result, result);
  }

  @Test
  void aValuePutByHandStays() {
    search.bySpel("hand", 1);
    String key = recordedKey();
    caller.getBean(CacheManager.class).getCache("search").put(key, "by hand");
    assertThatThrownBy(() -> elsewhere.loader.load(key))
        .isInstanceOf(VetoException.class)
        .hasMessageContaining("by hand");
    assertThat(Search.calls).hasSize(1);
  }

  @Test
  void aDamagedOrForgedRecordCallsNothing() {
    search.bySpel("x", 1);
    String key = recordedKey();
    String side = redis.keys("keepwarm:call:*").iterator().next();
    String real = redis.opsForValue().get(side);
    String secret = "keepwarm " + SECRET;
    CallRecord call = CallRecord.read(real.getBytes(UTF_8), "search::" + key, secret);
    BiFunction<String, List<String>, byte[]> signed =
        (method, arguments) ->
            new CallRecord(method, arguments, Map.of(), List.of(), call.values(), call.proof())
                .write("search::" + key, secret);
    String bean = call.method().substring(0, call.method().indexOf(".bySpel"));
    for (byte[] forged :
        List.of(
            real.substring(0, real.length() - 1).getBytes(UTF_8),
            real.replace("\"1\"", "\"2\"").getBytes(UTF_8),
            SerializationUtils.serialize(new ArrayList<>(List.of("x", 1))),
            call.write("search::" + key, "keepwarm a guess"),
            call.write("search::another", secret),
            signed.apply(bean + ".other(java.lang.String)", List.of("\"x:1\"")),
            signed.apply("java.lang.System.exit(int)", List.of("1")),
            signed.apply(call.method(), List.of("\"x\"")),
            signed.apply(call.method(), List.of("{\"@class\":\"java.io.File\"}", "1")),
            signed.apply(call.method(), List.of("\"another key\"", "1")))) {
      redis.execute(
          (RedisCallback<Boolean>)
              connection -> connection.stringCommands().set(side.getBytes(UTF_8), forged));
      assertThatThrownBy(() -> elsewhere.loader.load(key)).isInstanceOf(VetoException.class);
    }
    assertThat(Search.calls).hasSize(1);
  }

  @Test
  void aCallThatCannotBeCopiedIsCachedAndSaysWhyItIsNotRebuilt() {
    search.byAnything(new Query("red", List.of()));
    search.byTask(() -> {});
    search.other("a");
    assertThat(redis.keys("*")).containsOnly("search::any", "search::task", "other::a");
    assertThat(
            Stream.of("byAnything", "byTask", "other", "byDay")
                .map(method -> Apps.coverage(caller, method).why().toString()))
        .satisfiesExactly(
            why -> assertThat(why).contains("is a Query, and comes back as").doesNotContain("red"),
            why -> assertThat(why).contains("it takes a java.lang.Runnable"),
            why -> assertThat(why).contains("does not have rebuild: true"),
            why -> assertThat(why).isEqualTo("[]"));
  }

  @Test
  void aRebuildHasOneTimeLimitWhateverElseIsSet() {
    Shelf limited = Apps.shelf(start("keepwarm.origins.application.max-concurrency=4"), "search");
    assertThat(
            Stream.of(elsewhere, limited).map(shelf -> shelf.definition.get(Settings.LOAD_TIMEOUT)))
        .containsOnly(ofSeconds(10));
  }

  @Test
  void aMethodThatFailsWithoutItsCallerIsNotShownAsRebuilt() {
    search.onlyOnce();
    String key = recordedKey();
    assertThatThrownBy(() -> Apps.shelf(caller, "search").loader.load(key))
        .isInstanceOf(IllegalStateException.class);
    assertThat(Apps.coverage(caller, "onlyOnce").why())
        .singleElement()
        .asString()
        .contains("threw IllegalStateException", "ThreadLocalAccessor")
        .doesNotContain("secret");
  }
}
