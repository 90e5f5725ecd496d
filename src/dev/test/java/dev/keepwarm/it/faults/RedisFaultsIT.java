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

class RedisFaultsIT extends DrillTest {
  private LocalRedis redis;
  private Relay relay;

  @BeforeAll
  void start() throws IOException {
    redis = scene.own(new LocalRedis(Local.freePort()));
    relay = scene.own(new Relay(redis.port()));
    scene.redisUrl = "redis://" + Local.HOST + ":" + relay.port();
    drill.addWorker("");
    drill.startTraffic();
  }

  private long command(Object... words) {
    TestServers.command(redis, words);
    return System.nanoTime();
  }

  @Test
  void restarted() throws Exception {
    drill.run(
        "Redis killed, then restarted empty",
        Drill.Cost.LOCKS,
        () -> {
          redis.kill();
          Drill.endure(0.5);
          redis.start();
          return System.nanoTime();
        });
  }

  @Test
  void flushed() throws Exception {
    drill.run("`FLUSHALL`", Drill.Cost.LOCKS, () -> command("FLUSHALL"));
  }

  @Test
  void scriptsFlushed() throws Exception {
    drill.run("`SCRIPT FLUSH`", Drill.Cost.NOTHING, () -> command("SCRIPT", "FLUSH"));
  }

  @Test
  void outOfMemory() throws Exception {
    drill.run(
        "Redis out of memory",
        Drill.Cost.LOCKS,
        () -> {
          command("CONFIG", "SET", "maxmemory", 1);
          Drill.endure(1.25);
          return command("CONFIG", "SET", "maxmemory", 0);
        });
  }

  @Test
  void silent() throws Exception {
    drill.run(
        "Redis silent on open sockets",
        Drill.Cost.LOCKS,
        () -> {
          relay.silent = true;
          Drill.endure(1.25);
          relay.silent = false;
          return System.nanoTime();
        });
  }

  @Test
  void aReplyDropped() throws Exception {
    drill.run(
        "The reply to a lock, then to a write, dropped",
        Drill.Cost.LOCKS,
        () -> {
          for (String request : List.of("\r\n5000\r\n", "|hot-a")) {
            relay.dropReplyTo(request);
            await().until(relay::hasDropped);
          }
          return System.nanoTime();
        });
  }
}
