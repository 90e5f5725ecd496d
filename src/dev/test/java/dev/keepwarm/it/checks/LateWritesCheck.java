package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.GetExArgs;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ways in which an old value could come back after its invalidation, with default settings. */
@Execution(ExecutionMode.CONCURRENT)
class LateWritesCheck extends EnvironmentTest {
  @BeforeEach
  void describe() {
    env.ttl = ofMinutes(10);
    env.rechecks = true;
  }

  @ParameterizedTest
  @ValueSource(strings = {"key", "tag", "clear"})
  void whatAReaderLoadsFromALaggingReplicaIsGoneWithinSeconds(String how) {
    Keepwarm client = env.client(false);
    WarmCache<String> cache =
        env.cache(client).loader(origin::load).tagsFrom((key, value) -> List.of("all")).build();
    cache.get("k");
    switch (how) {
      case "key" -> cache.invalidate("k");
      case "tag" -> client.invalidateTag("all");
      default -> cache.clear();
    }
    // The replica catches up only after this load has read it, and the load outlasts its recheck.
    origin.loadMs = key -> how.equals("key") && origin.begun(key) == 2 ? 3_000 : 0;
    assertThat(version(cache.get("k"))).isZero();
    origin.update("k");

    await().atMost(ofSeconds(15)).until(() -> version(cache.get("k")) == 1);
    assertThat(origin.begun("k")).isEqualTo(3);
  }

  @Test
  void whatTheFleetLoadsFromALaggingReplicaIsReplacedWhileItIsServed() throws Exception {
    env.cacheSettings = "alwaysWarm: [k]";
    env.worker();
    await().until(() -> env.redis().exists(env.prefix + "k") == 1);
    env.kafka().send(env.namespace.invalidations(), "{\"cache\": \"item\", \"key\": \"k\"}");
    await().until(() -> origin.begun("k") >= 2);
    origin.update("k");

    await()
        .atMost(ofSeconds(15))
        .ignoreExceptions()
        .until(() -> version(env.redis().get(env.prefix + "k")) == 1);
  }

  @Test
  void aPutAfterAnInvalidationStays() {
    WarmCache<String> cache = env.alone().build();
    cache.invalidateAll(List.of("put", "witness"));
    cache.put("put", "by hand");
    cache.get("witness");
    await().until(() -> origin.begun("witness") == 2);
    assertThat(env.redis().ttl(env.prefix + "put")).isGreaterThan(500);
  }

  @Test
  void anInvalidationThatAFailoverHasLostIsRepeated() throws Exception {
    env.rechecks = false;
    LocalRedis master = env.own(new LocalRedis(Local.freePort(), "repl-diskless-sync-delay 0"));
    LocalRedis replica =
        env.own(new LocalRedis(Local.freePort(), "replicaof " + Local.HOST + " " + master.port()));
    Relay address = env.own(new Relay(master.port()));
    env.redisUrl = "redis://" + Local.HOST + ":" + address.port();
    WarmCache<String> cache = env.alone().build();
    cache.getAll(List.of("changed", "put", "kept"));
    await()
        .until(
            () ->
                TestServers.command(
                        replica,
                        "EXISTS",
                        env.prefix + "changed",
                        env.prefix + "put",
                        env.prefix + "kept")
                    .equals("[3]"));

    TestServers.command(replica, "REPLICAOF", "NO", "ONE");
    origin.update("changed", () -> cache.invalidate("changed"));
    cache.put("put", "new");
    address.target = replica.port();
    master.kill();

    await()
        .until(
            () ->
                TestServers.command(replica, "EXISTS", env.prefix + "changed", env.prefix + "put")
                    .equals("[0]"));
    assertThat(TestServers.command(replica, "EXISTS", env.prefix + "kept")).isEqualTo("[1]");
  }

  @Test
  void aTaggedValueWhoseTtlIsSlidDoesNotOutliveItsTag() {
    env.ttl = ofSeconds(1);
    Keepwarm client = env.client(false);
    env.cache(client)
        .loader(origin::load)
        .tagsFrom((key, value) -> List.of("all"))
        .build()
        .get("k");
    assertThat(env.redis().getex(env.prefix + "k", GetExArgs.Builder.ex(600))).isNotNull();
    await().until(() -> env.redis().exists(env.namespace.name() + ":tag:{all}") == 0);

    client.invalidateTag("all");
    await().atMost(ofSeconds(10)).until(() -> env.redis().exists(env.prefix + "k") == 0);
  }
}
