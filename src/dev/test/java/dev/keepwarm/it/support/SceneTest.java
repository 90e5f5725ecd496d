package dev.keepwarm.it.support;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.keepwarm.internal.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Timeout;

/** Gives each test a scene of its own. */
@Timeout(180)
public abstract class SceneTest {
  @AutoClose protected final Scene scene = new Scene();
  protected final RecordingOrigin origin = scene.origin;
  protected final History history = scene.history;

  static {
    Awaitility.setDefaultTimeout(ofSeconds(30));
    Awaitility.setDefaultPollInterval(ofMillis(25));
  }

  protected static <T> CompletableFuture<T> async(Supplier<T> call) {
    return CompletableFuture.supplyAsync(call, task -> Threads.start("test", task));
  }

  protected static long version(String value) {
    return History.Value.parse(value).version();
  }
}
