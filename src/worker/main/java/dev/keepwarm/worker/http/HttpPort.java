package dev.keepwarm.worker.http;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.core.Text;
import io.netty.util.internal.ThreadExecutorMap;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.concurrent.Executor;
import java.util.function.IntSupplier;
import org.apache.kafka.common.utils.Utils;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.server.handler.GracefulHandler;
import org.eclipse.jetty.util.thread.Invocable;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.eclipse.jetty.util.thread.ScheduledExecutorScheduler;

/** One listening port, with threads of its own. */
public final class HttpPort implements AutoCloseable {
  private static final int THREADS = 16;
  private static final long IDLE_MS = 75_000;
  private static final long DRAIN_MS = 3_000;

  private final String section;
  private final Server server;
  private final ServerConnector connector;
  private volatile boolean neverBlocks;

  /** {@code section} is where the configuration has its host and port. */
  public HttpPort(String section, String host, int port) {
    this.section = section;
    QueuedThreadPool threads =
        new QueuedThreadPool(THREADS, 3) {
          /**
           * After an answer from Redis's thread, Jetty would wake one of these just to look for the
           * next request. Redis's thread looks itself once it has sent all the answers that it has,
           * and by then often finds one.
           */
          @Override
          public void execute(Runnable job) {
            Executor loop =
                neverBlocks && job instanceof Connection
                    ? ThreadExecutorMap.currentExecutor()
                    : null;
            if (loop != null) {
              loop.execute(job);
            } else {
              super.execute(job);
            }
          }
        };
    threads.setName("keepwarm-" + section);
    threads.setDaemon(true);
    server =
        new Server(
            threads, new ScheduledExecutorScheduler("keepwarm-" + section + "-timer", true), null);
    HttpConfiguration http = new HttpConfiguration();
    http.setSendServerVersion(false);
    // A key may hold any character, and no path is ever resolved or mapped to a file.
    http.setUriCompliance(UriCompliance.UNSAFE);
    connector = new ServerConnector(server, 1, 1, new HttpConnectionFactory(http));
    connector.setHost(host);
    connector.setPort(port);
    connector.setIdleTimeout(IDLE_MS);
    server.addConnector(connector);
    server.setErrorHandler(
        (request, response, callback) -> {
          Reply.error(
                  response.getStatus(),
                  String.valueOf(request.getAttribute(ErrorHandler.ERROR_MESSAGE)))
              .write(response, callback);
          return true;
        });
  }

  /** Accepts so many connections at most, and returns the count of those that are open. */
  public IntSupplier limitConnections(int most) {
    connector.setAcceptQueueSize(most);
    NetworkConnectionLimit limit = new NetworkConnectionLimit(most, connector);
    limit.setEndPointIdleTimeout(1_000);
    server.addBean(limit);
    return limit::getNetworkConnectionCount;
  }

  /** Closing then gives the requests in progress three seconds. */
  public Handler graceful(Handler routes) {
    server.setStopTimeout(DRAIN_MS);
    return new GracefulHandler(routes);
  }

  public HttpPort serve(Handler routes) {
    server.setHandler(routes);
    neverBlocks = routes.getInvocationType() == Invocable.InvocationType.NON_BLOCKING;
    try {
      server.start();
      return this;
    } catch (Exception e) {
      close();
      throw new KeepwarmException(
          "the %1$s port %2$s:%3$d cannot be opened: %4$s; change %1$s.port or %1$s.host"
              .formatted(section, connector.getHost(), connector.getPort(), Text.of(e)),
          e);
    }
  }

  public int port() {
    return connector.getLocalPort();
  }

  public boolean isLoopback() {
    try {
      return ((InetSocketAddress)
              ((ServerSocketChannel) connector.getTransport()).getLocalAddress())
          .getAddress()
          .isLoopbackAddress();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    Utils.closeQuietly(server::stop, "the " + section + " port");
  }
}
