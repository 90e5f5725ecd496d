package dev.keepwarm.dev;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.kafka.common.utils.Utils;

/** Stops what is still running when the JVM exits, newest first. */
public final class AtExit {
  private static final Deque<AutoCloseable> OPEN = new ConcurrentLinkedDeque<>();
  private static volatile boolean handedOver;

  static {
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  if (!handedOver) {
                    closeAll();
                  }
                }));
  }

  private AtExit() {}

  public static <T extends AutoCloseable> T close(T resource) {
    OPEN.push(resource);
    return resource;
  }

  static void forget(AutoCloseable resource) {
    OPEN.remove(resource);
  }

  /** For a caller with a shutdown hook of its own, which must run the result when it is done. */
  static Runnable handOver(boolean value) {
    handedOver = value;
    return AtExit::closeAll;
  }

  public static synchronized void closeAll() {
    for (AutoCloseable resource = OPEN.poll(); resource != null; resource = OPEN.poll()) {
      Utils.closeQuietly(resource, "a local server");
    }
  }
}
