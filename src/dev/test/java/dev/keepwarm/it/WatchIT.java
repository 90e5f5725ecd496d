package dev.keepwarm.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.WatchScenario;
import io.lettuce.core.ScriptOutputType;
import org.junit.jupiter.api.Test;

class WatchIT extends WatchScenario {
  @Test
  void byIdleTimeOnlyReadKeysAreKeptWarm() throws Exception {
    assertOnlyReadKeysAreKeptWarm("allkeys-lru");
  }

  @Test
  void inObserveModeTheGainShowsAndASweepThatFallsBehindSaysSo() throws Exception {
    ownRedis();
    env.cacheSettings += ", mode: observe";
    env.topSettings += "\nwatch: {keysPerSecond: 200}";
    AdminPort admin = new AdminPort(env.worker().adminPort());
    serve(env.redis(), env.redis());
    await()
        .until(
            () ->
                admin.metric("keepwarm_observed_waits_total", "with=\"lock\"")
                        - admin.metric("keepwarm_observed_waits_total", "with=\"keepwarm\"")
                    >= HOT.size());
    assertThat(history.calls).isEmpty();

    env.redis()
        .eval(
            "for i = 1, 2000 do redis.call('SET', 'other:' .. i, 'v') end", ScriptOutputType.VALUE);
    env.awaitStatus("NOT HEALTHY", "cannot keep up with the ttl of cache item");
  }
}
