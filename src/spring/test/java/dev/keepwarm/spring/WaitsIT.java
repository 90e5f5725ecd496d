package dev.keepwarm.spring;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.OverloadedException;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Waiting for another caller's load never costs more than it saves. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class WaitsIT {
  static class Slow {
    static final AtomicInteger calls = new AtomicInteger();
    static volatile IntConsumer during;

    private static String load() {
      int call = calls.incrementAndGet();
      during.accept(call);
      return "call " + call;
    }

    @Cacheable("slow")
    public String plain(String id) {
      return load();
    }

    @Cacheable(cacheNames = "slow", sync = true)
    public String synced(String id) {
      return load();
    }

    @Cacheable("slow")
    public Mono<String> mono(String id) {
      return Mono.delay(ofMillis(300)).map(tick -> load());
    }

    @Cacheable(cacheNames = "slow", sync = true)
    public Mono<String> syncedMono(String id) {
      return mono(id);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Slow.class)
  static class Application {}

  private final LocalRedis server = new LocalRedis(Local.freePort());
  private final Map<String, ConfigurableApplicationContext> apps = new HashMap<>();

  private ConfigurableApplicationContext app(String format, String lockWait) {
    return apps.computeIfAbsent(
        format + lockWait,
        unused ->
            Apps.start(
                Application.class,
                server,
                Apps.NO_JPA,
                "keepwarm.format=" + format,
                "keepwarm.defaults.lock-wait=" + lockWait,
                "keepwarm.defaults.max-concurrent-loads=2000",
                "keepwarm.redis-timeout=20s",
                "spring.datasource.hikari.maximum-pool-size=4"));
  }

  private Slow slow(String format, String lockWait) {
    return app(format, lockWait).getBean(Slow.class);
  }

  @BeforeEach
  void reset() {
    Slow.calls.set(0);
    Slow.during = call -> {};
  }

  @AfterAll
  void stop() {
    AtExit.closeAll();
  }

  /** Nothing else would end the wait before the pool's own limit fails the load. */
  @ParameterizedTest
  @ValueSource(strings = {"spring", "json"})
  void waitersThatHoldEveryConnectionGiveWay(String format) {
    Slow slow = slow(format, "1m");
    TransactionTemplate transaction = app(format, "1m").getBean(TransactionTemplate.class);
    JdbcTemplate database = app(format, "1m").getBean(JdbcTemplate.class);
    CountDownLatch poolIsEmpty = new CountDownLatch(4);
    Slow.during =
        call -> {
          Apps.pass(poolIsEmpty);
          database.execute("select 1");
        };
    CompletableFuture<String> loader = Apps.inBackground(() -> slow.synced("pool"));
    await().until(() -> Slow.calls.get() == 1);
    assertThat(
            Apps.atOnce(
                4,
                i ->
                    transaction.execute(
                        status -> {
                          poolIsEmpty.countDown();
                          return slow.synced("pool");
                        })))
        .allMatch(value -> value.startsWith("call"));
    assertThat(loader.join()).isEqualTo("call 1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"spring", "json"})
  void anotherCallerTakesOverFromAHungOneAndItsValueStays(String format) {
    Slow slow = slow(format, "500ms");
    CountDownLatch hang = new CountDownLatch(1);
    Slow.during =
        call -> {
          if (call == 1) {
            Apps.pass(hang);
          }
        };
    CompletableFuture<String> hung = Apps.inBackground(() -> slow.plain("hung"));
    await().until(() -> Slow.calls.get() == 1);
    assertThat(Apps.atOnce(10, i -> slow.plain("hung"))).containsOnly("call 2");
    hang.countDown();
    assertThat(hung.join()).isEqualTo("call 1");
    assertThat(slow.plain("hung")).isEqualTo("call 2");
  }

  @Test
  void aCallerInAnotherInstanceTakesOverToo() {
    CountDownLatch hang = new CountDownLatch(1);
    Slow.during =
        call -> {
          if (call == 1) {
            Apps.pass(hang);
          }
        };
    Slow first = slow("spring", "1m");
    CompletableFuture<String> hung = Apps.inBackground(() -> first.synced("far"));
    await().until(() -> Slow.calls.get() == 1);
    assertThat(slow("spring", "500ms").synced("far")).isEqualTo("call 2");
    hang.countDown();
    assertThat(hung.join()).isEqualTo("call 1");
    assertThat(first.synced("far")).isEqualTo("call 2");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anInterruptedWaiterRunsTheMethodUnlessLoadsAreTimingOut(boolean timingOut) {
    Slow slow = slow("spring", timingOut ? "2m" : "1m");
    if (timingOut) {
      Slow.during =
          call -> {
            await().until(() -> Slow.calls.get() == 8);
            await().pollDelay(ofMillis(300)).until(() -> true);
            throw new IllegalStateException("timed out");
          };
      Apps.atOnce(8, i -> catchThrowable(() -> slow.plain("failing " + i)).getMessage());
      Slow.calls.set(0);
    }
    CountDownLatch hang = new CountDownLatch(1);
    Slow.during =
        call -> {
          if (call == 1) {
            Apps.pass(hang);
          }
        };
    String key = "interrupted " + timingOut;
    CompletableFuture<String> holder = Apps.inBackground(() -> slow.plain(key));
    await().until(() -> Slow.calls.get() == 1);
    AtomicReference<Thread> thread = new AtomicReference<>();
    CompletableFuture<String> waiter =
        Apps.inBackground(
            () -> {
              thread.set(Thread.currentThread());
              return slow.plain(key);
            });
    await()
        .until(
            () ->
                thread.get() != null
                    && thread.get().getState() == Thread.State.WAITING
                    && !Arrays.toString(thread.get().getStackTrace()).contains("KeyAccess.look"));
    thread.get().interrupt();
    if (timingOut) {
      assertThatThrownBy(waiter::join).hasRootCauseInstanceOf(OverloadedException.class);
    } else {
      assertThat(waiter.join()).isEqualTo("call 2");
    }
    hang.countDown();
    assertThat(holder.join()).isEqualTo("call 1");
  }

  @Test
  void manyMissesAtOnceStartFewThreads() {
    Slow slow = slow("spring", "1m");
    int misses = 500;
    long before = ownThreads();
    CountDownLatch counted = new CountDownLatch(1);
    Slow.during = call -> Apps.pass(counted);
    CompletableFuture<List<String>> all =
        Apps.inBackground(() -> Apps.atOnce(misses, i -> slow.synced("many " + i)));
    try {
      await().atMost(ofMinutes(1)).until(() -> Slow.calls.get() == misses);
      assertThat(ownThreads() - before).isLessThan(50);
    } finally {
      counted.countDown();
    }
    assertThat(all.join()).hasSize(misses);
  }

  private static long ownThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> !thread.getName().contains("test"))
        .count();
  }

  @ParameterizedTest
  @ValueSource(strings = {"spring", "json"})
  void aMonoIsLoadedOnce(String format) {
    Slow slow = slow(format, "1m");
    assertThat(Flux.range(0, 50).flatMap(i -> slow.mono("mono")).toIterable())
        .hasSize(50)
        .containsOnly("call 1");
    assertThat(Flux.range(0, 50).flatMap(i -> slow.syncedMono("synced mono")).toIterable())
        .hasSize(50)
        .containsOnly("call 2");
    assertThat(slow.mono("mono").block()).isEqualTo("call 1");
  }

  @Test
  void aMonoThatIsDroppedOrCancelledKeepsNobodyWaiting() {
    Slow slow = slow("spring", "1m");
    assertThat(slow.mono("dropped")).isNotNull();
    assertThat(slow.mono("dropped").timeout(ofMillis(100), Mono.just("late")).block()).isNotNull();
    assertThat(slow.mono("dropped").block(ofSeconds(30))).startsWith("call");
  }
}
