package dev.keepwarm.it.support;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.BeforeEach;

/** A plain cache-aside service that reports nothing. */
public abstract class WatchScenario extends EnvironmentTest {
  protected static final List<String> HOT = List.of("1", "2", "3", "4", "5", "6");

  private final Queue<String> misses = new ConcurrentLinkedQueue<>();

  @BeforeEach
  void watch() {
    env.ttl = ofSeconds(3);
    env.cacheSettings = "watch: true, keyPattern: '[0-9]+'";
  }

  protected LocalRedis ownRedis(String... settings) {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort(), settings));
    env.redisUrl = requireNonNullElse(env.redisUrl, redis.url());
    return redis;
  }

  protected Steady serve(
      RedisClusterCommands<String, String> reads, RedisClusterCommands<String, String> writes) {
    return env.own(
        new Steady(
            30.0 * HOT.size(),
            turn -> {
              String key = env.prefix + HOT.get(turn % HOT.size());
              if (reads.get(key) == null) {
                misses.add(key);
                writes.psetex(key, env.ttl.toMillis(), "the service's");
              }
            }));
  }

  /** No key expires. Probes, of which that time holds at most two, let one key miss each. */
  protected void assertWarmFromTheThirdTtl() throws InterruptedException {
    Thread.sleep(2 * env.ttl.toMillis());
    assertThat(misses).isNotEmpty();
    misses.clear();
    Thread.sleep(3 * env.ttl.toMillis() / 2);
    assertThat(misses.stream().distinct().toList()).hasSizeLessThanOrEqualTo(2);
  }

  /** Hot keys stay warm until their reads stop, and no other key is touched. */
  protected void assertOnlyReadKeysAreKeptWarm(String policy) throws Exception {
    LocalRedis server = ownRedis("maxmemory-policy " + policy);
    env.cli("topics", "--print")
        .out()
        .lines()
        .filter(line -> line.startsWith("ACL SETUSER"))
        .forEach(line -> TestServers.command(server, (Object[]) (line + " >secret").split(" ")));
    env.redisSettings = "user: " + env.namespace.name() + "-worker, password: secret";
    AdminPort admin = new AdminPort(env.worker().adminPort());
    RedisCommands<String, String> redis = env.redis();
    redis.set(env.prefix + "10", "no TTL");
    redis.hset(env.prefix + "11", "not", "a string");
    redis.expire(env.prefix + "11", 600);
    redis.setex(env.prefix + "count", 600, "outside the pattern");
    redis.setex(env.prefix + "12", 600, "never read");
    env.own(
        new Steady(
            10,
            turn -> {
              redis.get(env.prefix + "10");
              redis.hgetall(env.prefix + "11");
              redis.get(env.prefix + "count");
              redis.psetex(env.prefix + "13", 2_500, "only ever written");
            }));
    Steady service = serve(redis, redis);
    assertWarmFromTheThirdTtl();
    service.close();
    await().until(() -> admin.metric("keepwarm_keys_in_demand") == 0);
    assertThat(history.calls).flatMap(History.Call::keys).isSubsetOf(HOT);
    assertThat(env.kafka().valid(env.namespace.accessEvents(), "access-event"))
        .allMatch(event -> HOT.contains(event.get("key").asText()));
  }
}
