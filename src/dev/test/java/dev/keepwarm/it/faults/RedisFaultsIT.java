package dev.keepwarm.it.faults;

import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.TestServers;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class RedisFaultsIT extends FaultTest {
  private LocalRedis redis;
  private Relay relay;

  @BeforeAll
  void start() throws IOException {
    redis = env.own(new LocalRedis(Local.freePort()));
    relay = env.own(new Relay(redis.port()));
    env.redisUrl = "redis://" + Local.HOST + ":" + relay.port();
    harness.addWorker("");
    harness.startTraffic();
  }

  private long command(Object... words) {
    TestServers.command(redis, words);
    return System.nanoTime();
  }

  @Test
  void restarted() throws Exception {
    harness.run(
        "Redis killed, then restarted empty",
        FaultHarness.Cost.LOCKS,
        () -> {
          redis.kill();
          FaultHarness.endure(0.5);
          redis.start();
          return System.nanoTime();
        });
  }

  @Test
  void flushed() throws Exception {
    harness.run("`FLUSHALL`", FaultHarness.Cost.LOCKS, () -> harness.flushRedis(redis));
  }

  @Test
  void connectionsKilled() throws Exception {
    harness.run(
        "Every connection closed by Redis, three times",
        FaultHarness.Cost.LOCKS,
        () -> {
          for (int i = 0; i < 2; i++) {
            command("CLIENT", "KILL", "TYPE", "normal");
            FaultHarness.endure(0.2);
          }
          return command("CLIENT", "KILL", "TYPE", "normal");
        });
  }

  @Test
  void scriptsFlushed() throws Exception {
    harness.run("`SCRIPT FLUSH`", FaultHarness.Cost.NOTHING, () -> command("SCRIPT", "FLUSH"));
  }

  @Test
  void outOfMemory() throws Exception {
    harness.run(
        "Redis out of memory",
        FaultHarness.Cost.LOCKS,
        () -> {
          harness.fillRedis(redis);
          FaultHarness.endure(1.25);
          return command("CONFIG", "SET", "maxmemory", 0);
        });
  }

  @Test
  void silent() throws Exception {
    harness.run(
        "Redis silent on open sockets",
        FaultHarness.Cost.LOCKS,
        () -> {
          relay.silent = true;
          FaultHarness.endure(1.25);
          relay.silent = false;
          return System.nanoTime();
        });
  }

  @Test
  void aReplyDropped() throws Exception {
    harness.run(
        "The reply to a lock, then to a write, dropped",
        FaultHarness.Cost.LOCKS,
        () -> {
          for (String request : List.of("\r\n5000\r\n", "|hot-a")) {
            relay.dropReplyTo(request);
            await().until(relay::hasDropped);
          }
          return System.nanoTime();
        });
  }

  @Test
  void slow() throws Exception {
    harness.run(
        "Redis 100 ms away",
        FaultHarness.Cost.NOTHING,
        () -> {
          relay.roundTripMs = 100;
          FaultHarness.endure(2);
          relay.roundTripMs = 0;
          return System.nanoTime();
        });
  }
}
