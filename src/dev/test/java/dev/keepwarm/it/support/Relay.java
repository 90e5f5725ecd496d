package dev.keepwarm.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.Local;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.common.utils.Utils;

/** A TCP relay on loopback that can go silent, add a delay, or lose a reply. */
public final class Relay implements AutoCloseable {
  private final ServerSocket server =
      new ServerSocket(Local.freePort(), 200, InetAddress.getLoopbackAddress());
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicReference<String> doomedRequest = new AtomicReference<>();

  /** While set, sockets stay open and nothing passes. */
  public volatile boolean silent;

  /** Added to every round trip, half in each direction. */
  public volatile long roundTripMs;

  /** The port that new connections are passed on to. */
  public volatile int target;

  public Relay(int first) throws IOException {
    target = first;
    Threads.start(
        "relay",
        () -> {
          while (!server.isClosed()) {
            Socket client = null;
            try {
              client = server.accept();
              Socket backend = new Socket(InetAddress.getLoopbackAddress(), target);
              AtomicBoolean doomed = new AtomicBoolean();
              pump(client, backend, doomed, true);
              pump(backend, client, doomed, false);
            } catch (IOException e) {
              Utils.closeQuietly(client, "a socket");
            }
          }
        });
  }

  public int port() {
    return server.getLocalPort();
  }

  /**
   * Passes on the next request that holds this text, and cuts its connection instead of passing on
   * the reply.
   */
  public void dropReplyTo(String text) {
    doomedRequest.set(text);
  }

  public boolean hasDropped() {
    return doomedRequest.get() == null;
  }

  private void pump(Socket from, Socket to, AtomicBoolean doomed, boolean requests)
      throws IOException {
    sockets.add(from);
    from.setTcpNoDelay(true);
    Threads.start(
        "relay",
        () -> {
          byte[] buffer = new byte[65_536];
          ExecutorService line = Executors.newSingleThreadExecutor(Threads.factory("relay"));
          Future<?> last = completedFuture(true);
          try (from;
              to) {
            for (int length = from.getInputStream().read(buffer);
                length > 0 && (requests || !doomed.get());
                length = from.getInputStream().read(buffer)) {
              while (silent && !server.isClosed()) {
                Thread.sleep(10);
              }
              String text = doomedRequest.get();
              if (requests
                  && text != null
                  && new String(buffer, 0, length, UTF_8).contains(text)
                  && doomedRequest.compareAndSet(text, null)) {
                doomed.set(true);
              }
              if (roundTripMs == 0 && last.isDone()) {
                to.getOutputStream().write(buffer, 0, length);
              } else {
                last = line.submit(delayed(to, Arrays.copyOf(buffer, length)));
              }
            }
          } catch (IOException | InterruptedException e) {
            sockets.remove(to);
          }
          sockets.remove(from);
          line.shutdown();
        });
  }

  @Override
  public void close() throws IOException {
    server.close();
    sockets.forEach(socket -> Utils.closeQuietly(socket, "a socket"));
  }

  private Callable<Boolean> delayed(Socket to, byte[] bytes) {
    long dueAt = System.nanoTime() + MILLISECONDS.toNanos(roundTripMs) / 2;
    return () -> {
      NANOSECONDS.sleep(dueAt - System.nanoTime());
      to.getOutputStream().write(bytes);
      return true;
    };
  }
}
