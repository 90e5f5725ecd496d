package dev.keepwarm.internal.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.Throttle;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.RedisReadOnlyException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One shared connection on which every command has a time limit, whoever configured the client.
 *
 * <p>While Redis is unreachable, commands fail at once. A socket that is open but silent would cost
 * every command its whole timeout, so a timeout prompts a {@code PING}; if nothing at all comes
 * back, the connection is dropped and reopened in the background.
 */
public final class RedisLink implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(RedisLink.class);
  private static final long RETRY_MS = 250;
  private static final long FIRST_CONNECT_SECONDS = 10;
  private static final long CLUSTER_REOPEN_NANOS = SECONDS.toNanos(10);

  /** One command, to be sent on whichever connection is current. */
  public interface Command<T> {
    CompletionStage<T> send(RedisClusterAsyncCommands<byte[], byte[]> redis);
  }

  private record Session(
      StatefulConnection<byte[], byte[]> connection,
      RedisClusterAsyncCommands<byte[], byte[]> commands,
      long openedAt) {}

  private final RedisClients.Connector connector;
  private final Duration timeout;
  private final ScheduledExecutorService keeper = Threads.timer("redis");
  private final AtomicBoolean checking = new AtomicBoolean();
  private final Throttle warnings = new Throttle();
  private volatile @Nullable Session session;
  private volatile String problem = "not connected yet";
  private volatile long lastReplyAt;
  private boolean reportedDown;
  private boolean quiet;

  /** Tries to connect once before returning, then keeps trying in the background. */
  public static RedisLink open(RedisClients.Connector connector, Duration timeout) {
    return open(new RedisLink(connector, timeout));
  }

  /** As {@link #open}, for a caller that reports a failure itself. */
  public static RedisLink openQuietly(RedisClients.Connector connector, Duration timeout) {
    RedisLink link = new RedisLink(connector, timeout);

    link.quiet = true;
    return open(link);
  }

  private static RedisLink open(RedisLink link) {
    CompletableFuture.runAsync(link::connect, link.keeper)
        .completeOnTimeout(null, FIRST_CONNECT_SECONDS, SECONDS)
        .join();
    Threads.every(link.keeper, RETRY_MS, link::watch);
    return link;
  }

  private RedisLink(RedisClients.Connector connector, Duration timeout) {
    this.connector = connector;
    this.timeout = timeout;
  }

  public boolean cluster() {
    return connector.cluster();
  }

  public boolean isUp() {
    Session current = session;
    return current != null && current.connection().isOpen();
  }

  /** Sends a command. The future fails with a {@link RedisException} within the timeout. */
  public <T> CompletableFuture<T> call(Command<T> command) {
    return limit(send(command), timeout);
  }

  /** Sends a command without a timer. Pass the future to {@link #await} or {@link #limit}. */
  public <T> CompletableFuture<T> send(Command<T> command) {
    try {
      return command.send(current().commands()).toCompletableFuture();
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  public <T> CompletableFuture<T> limit(CompletableFuture<T> sent) {
    return limit(sent, timeout);
  }

  <T> CompletableFuture<T> limit(CompletableFuture<T> sent, Duration limit) {
    return sent.orTimeout(limit.toNanos(), NANOSECONDS)
        .handle(
            (reply, error) -> {
              if (error != null) {
                throw failure(Futures.unwrap(error));
              }
              lastReplyAt = System.nanoTime();
              return reply;
            });
  }

  /** Waits for a reply on the calling thread, which spares a hit the cost of a timer. */
  public <T> T await(CompletableFuture<T> sent) throws InterruptedException {
    try {
      T reply = sent.get(timeout.toNanos(), NANOSECONDS);
      lastReplyAt = System.nanoTime();
      return reply;
    } catch (ExecutionException | TimeoutException | CancellationException e) {
      sent.completeExceptionally(e);
      throw failure(Futures.unwrap(e));
    }
  }

  /** Names the Cluster node that holds a key; empty outside Cluster. */
  String nodeOf(byte[] key) {
    return current().connection() instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
        ? master(nodes, key).getNodeId()
        : "";
  }

  /** A connection to the one server that holds a key, for commands that name no key. */
  CompletableFuture<RedisClusterAsyncCommands<byte[], byte[]>> onNodeOf(byte[] key) {
    Session current = current();
    return current.connection() instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
        ? nodes
            .getConnectionAsync(master(nodes, key).getNodeId())
            .thenApply(StatefulRedisConnection::async)
        : completedFuture(current.commands());
  }

  private static RedisClusterNode master(
      StatefulRedisClusterConnection<byte[], byte[]> nodes, byte[] key) {
    RedisClusterNode node = nodes.getPartitions().getPartitionBySlot(SlotHash.getSlot(key));
    if (node == null) {
      throw new RedisException("no Cluster node serves the key's slot");
    }
    return node;
  }

  Duration timeout() {
    return timeout;
  }

  private Session current() {
    Session current = session;
    if (current == null) {
      throw new RedisConnectionException("Redis is unreachable: " + problem);
    }
    if (!current.connection().isOpen()) {
      throw new RedisConnectionException("Redis is unreachable: the connection was lost");
    }
    return current;
  }

  private RedisException failure(Throwable error) {
    // A demoted master still answers, so only a new connection finds its successor.
    boolean demoted = error instanceof RedisReadOnlyException;
    if ((demoted || error instanceof TimeoutException) && checking.compareAndSet(false, true)) {
      Threads.later(
          keeper,
          demoted ? RETRY_MS : 0,
          () -> {
            try {
              check(demoted);
            } finally {
              checking.set(false);
            }
          });
    }
    if (error instanceof RedisCommandExecutionException
        && !(error instanceof RedisNoScriptException)
        && !quiet
        && warnings.allow()) {
      log.warn("Redis refused a command: {}", Text.of(error));
    }
    if (error instanceof TimeoutException) {
      return new RedisCommandTimeoutException("Redis did not answer within " + Text.of(timeout));
    }
    return error instanceof RedisException known
        ? known
        : new RedisException(Text.of(error), error);
  }

  private void check(boolean demoted) {
    Session current = session;
    if (current == null) {
      return;
    }
    long before = lastReplyAt;
    limit(send(RedisClusterAsyncCommands::ping)).exceptionally(error -> "").join();
    if (lastReplyAt == before) {
      drop(current, "no answer within " + Text.of(timeout));
    } else if (demoted
        || (cluster() && System.nanoTime() - current.openedAt() > CLUSTER_REOPEN_NANOS)) {
      // One node's socket can be dead while the others answer.
      connect();
    }
  }

  private void watch() {
    Session current = session;
    if (current != null && !current.connection().isOpen()) {
      drop(current, "the connection was lost");
    }
    if (session == null) {
      connect();
    }
  }

  private void drop(Session dead, String why) {
    down(why);
    session = null;
    Futures.detach(dead.connection().closeAsync());
  }

  private void connect() {
    try {
      StatefulConnection<byte[], byte[]> connection = connector.open().get();
      Session old = session;
      session =
          new Session(
              connection,
              connection instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
                  ? nodes.async()
                  : ((StatefulRedisConnection<byte[], byte[]>) connection).async(),
              System.nanoTime());
      if (old != null) {
        Threads.later(
            keeper, timeout.toMillis(), () -> Futures.detach(old.connection().closeAsync()));
      }
      if (keeper.isShutdown()) {
        connection.close();
      } else if (reportedDown) {
        reportedDown = false;
        log.info("Redis is reachable again");
      }
    } catch (RuntimeException e) {
      down(Text.of(e));
    }
  }

  private void down(String why) {
    problem = why;
    if (!quiet && !reportedDown && !keeper.isShutdown()) {
      reportedDown = true;
      log.warn("Redis is unreachable, and will be retried: {}", why);
    }
  }

  @Override
  public void close() {
    keeper.shutdownNow();
    Session last = session;
    problem = "the client is closed";
    session = null;
    if (last != null) {
      last.connection().close();
    }
    connector.shutdown().run();
  }
}
