package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.ThreadScheduler;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.RedisReadOnlyException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One shared connection on which every command has a time limit, whoever configured the client.
 *
 * <p>While Redis is unreachable, commands fail at once. A socket that is open but silent would cost
 * every command its whole timeout, so a timeout prompts a {@code PING}; if nothing at all comes
 * back, the connection is dropped and reopened in the background.
 *
 * <p>Any thread may send. Only the keeper's thread opens and drops connections.
 */
public final class RedisLink implements RedisServer, AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(RedisLink.class);
  private static final Duration RETRY = ofMillis(250);
  private static final Duration FIND_MASTERS_PAUSE = ofMillis(500);
  private static final long FIRST_CONNECT_SECONDS = 10;
  private static final long CLUSTER_REOPEN_NANOS = SECONDS.toNanos(10);

  /** Whether outages go to the log, or the caller reports them itself. */
  public enum Logging {
    WARN,
    QUIET
  }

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
  private final ThreadScheduler keeper;
  private final boolean quiet;
  private final byte @Nullable [] versionProbe;
  private final CompletableFuture<Boolean> firstAttempt = new CompletableFuture<>();
  private final AtomicBoolean checking = new AtomicBoolean();
  private final AtomicBoolean findingMasters = new AtomicBoolean();
  private final Throttle warnings = new Throttle();
  private volatile @Nullable Session session;
  private volatile String problem = "not connected yet";
  private volatile boolean answered;

  /**
   * After a timeout, and until that has been looked into: whether a {@code PING} was soon answered.
   */
  private volatile CompletableFuture<Boolean> responsive = completedFuture(true);

  private volatile @Nullable String unsupported;
  private boolean reportedDown;

  /** Starts to connect, and keeps trying in the background. */
  public RedisLink(
      RedisClients.Connector connector, Duration timeout, Clock clock, Logging logging) {
    this(connector, timeout, clock, logging, null);
  }

  /** With the name of a key that it may read, it refuses a server that is too old. */
  RedisLink(
      RedisClients.Connector connector,
      Duration timeout,
      Clock clock,
      Logging logging,
      byte @Nullable [] versionProbe) {
    this.versionProbe = versionProbe;
    this.connector = connector;
    this.timeout = timeout;
    quiet = logging == Logging.QUIET;
    keeper = new ThreadScheduler("redis", clock);
    keeper.after(
        Duration.ZERO,
        () -> {
          connect();
          firstAttempt.complete(true);
        });
    keeper.every(RETRY, this::watch);
  }

  /** Completes once it has tried to connect, with or without success. */
  public CompletableFuture<?> firstAttempt() {
    return firstAttempt.completeOnTimeout(false, FIRST_CONNECT_SECONDS, SECONDS);
  }

  public boolean cluster() {
    return connector.cluster();
  }

  public boolean hashTags() {
    return connector.hashTags();
  }

  /** Why the server that last answered cannot be used; null if it can, or if none has. */
  @Nullable String unsupported() {
    return unsupported;
  }

  public boolean isUp() {
    Session current = session;
    return current != null && current.connection().isOpen();
  }

  @Override
  public <T> CompletableFuture<T> call(Command<T> command) {
    return limit(send(command), timeout);
  }

  /**
   * For a caller who can do without Redis. One who has just waited out a timeout does not wait out
   * another.
   */
  <T> CompletableFuture<T> unlessSilent(Supplier<CompletableFuture<T>> step) {
    return responsive.thenCompose(
        answers ->
            answers
                ? step.get()
                : failedFuture(
                    new RedisConnectionException("Redis is unreachable: it has fallen silent")));
  }

  /** Sends a command without a timer. Pass the future to {@link #pending} or {@link #limit}. */
  <T> CompletableFuture<T> send(Command<T> command) {
    try {
      Session current = current();
      return current.connection() instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
          ? ClusterNodes.send(nodes, keeper, () -> command.send(current.commands()))
          : command.send(current.commands()).toCompletableFuture();
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  <T> CompletableFuture<T> limit(CompletableFuture<T> sent, Duration limit) {
    return sent.orTimeout(limit.toNanos(), NANOSECONDS)
        .handle(
            (reply, error) -> {
              if (error != null) {
                throw failure(Futures.unwrap(error));
              }
              answered = true;
              return reply;
            });
  }

  <R, T> PendingReply<T> pending(CompletableFuture<R> sent, Function<R, T> convert) {
    return new PendingReply<>() {
      @Override
      public T await() throws InterruptedException {
        try {
          R reply = sent.get(timeout.toNanos(), NANOSECONDS);
          answered = true;
          return convert.apply(reply);
        } catch (ExecutionException | TimeoutException | CancellationException e) {
          sent.completeExceptionally(e);
          throw failure(Futures.unwrap(e));
        }
      }

      @Override
      public CompletableFuture<T> future() {
        return limit(sent, timeout).thenApply(convert);
      }
    };
  }

  /** Names the Cluster node that holds a key; empty outside Cluster. */
  String nodeOf(byte[] key) {
    return current().connection() instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
        ? ClusterNodes.master(nodes, key).getNodeId()
        : "";
  }

  /**
   * Each master's connection by the name that {@link #nodeOf} gives it; empty while Redis is down.
   */
  Map<String, CompletableFuture<StatefulRedisConnection<byte[], byte[]>>> masters() {
    Session current = session;
    if (current == null || !current.connection().isOpen()) {
      return Map.of();
    }
    return current.connection() instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
        ? ClusterNodes.masters(nodes)
            .collect(toMap(RedisClusterNode::getNodeId, node -> ClusterNodes.connect(nodes, node)))
        : Map.of(
            "", completedFuture((StatefulRedisConnection<byte[], byte[]>) current.connection()));
  }

  /** As {@link #send}, to the one server that holds a key, for commands that name no key. */
  <T> CompletableFuture<T> onNodeOf(byte[] key, Command<T> command) {
    return send(
        redis ->
            current().connection() instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
                ? ClusterNodes.connect(nodes, ClusterNodes.master(nodes, key))
                    .thenCompose(node -> command.send(node.async()))
                : command.send(redis));
  }

  /** The epoch milliseconds on the server that holds a key. */
  CompletableFuture<Long> timeAt(byte[] key) {
    return limit(onNodeOf(key, RedisClusterAsyncCommands::time), timeout)
        .thenApply(
            time ->
                Long.parseLong(new String(time.get(0), UTF_8)) * 1_000
                    + Long.parseLong(new String(time.get(1), UTF_8)) / 1_000);
  }

  /** The Cluster's connection; null outside Cluster. Throws while Redis is down. */
  @Nullable StatefulRedisClusterConnection<byte[], byte[]> nodes() {
    return current().connection() instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
        ? nodes
        : null;
  }

  @Override
  public Duration timeout() {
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
      responsive =
          send(RedisClusterAsyncCommands::ping)
              .handle((pong, failure) -> true)
              .completeOnTimeout(false, timeout.toNanos() / 10, NANOSECONDS);
      keeper.after(
          demoted ? RETRY : Duration.ZERO,
          () -> {
            try {
              check(demoted);
            } finally {
              responsive = completedFuture(true);
              checking.set(false);
            }
          });
    }
    if (cluster()
        && session != null
        && !(error instanceof RedisCommandExecutionException)
        && findingMasters.compareAndSet(false, true)) {
      keeper.after(FIND_MASTERS_PAUSE, this::findMasters);
    }
    if (error instanceof RedisCommandExecutionException
        && !(error instanceof RedisNoScriptException)
        && !quiet
        && warnings.allow()) {
      log.warn(
          "Redis refused a command: {}{}",
          Text.of(error),
          Text.of(error).contains("CROSSSLOT")
              ? ". If it is sharded behind one endpoint, turn hash tags on"
              : "");
    }
    if (error instanceof TimeoutException) {
      return new RedisCommandTimeoutException("Redis did not answer within " + Text.of(timeout));
    }
    return namingRedis(error);
  }

  /** What Lettuce and Netty say of a connection that has just broken does not say whose it was. */
  static RedisException namingRedis(Throwable error) {
    return error instanceof RedisException known
            && (known.getClass() != RedisException.class || Text.of(known).contains("Redis"))
        ? known
        : new RedisException("a command to Redis failed: " + Text.of(error), error);
  }

  /**
   * Lettuce looks for a dead master's successor only while it is reconnecting to that master, and a
   * borrowed client may not look at all.
   */
  private void findMasters() {
    Futures.whenDone(
        completedFuture(connector).thenCompose(each -> each.findMasters().get()),
        (found, error) -> findingMasters.set(false));
  }

  private void check(boolean demoted) {
    Session current = session;
    if (current == null) {
      return;
    }
    answered = false;
    call(RedisClusterAsyncCommands::ping).exceptionally(error -> "").join();
    if (!answered) {
      drop(current, "no answer within " + Text.of(timeout));
    } else if (demoted
        || (cluster() && keeper.nanos() - current.openedAt() > CLUSTER_REOPEN_NANOS)) {
      // One node's socket can be dead while the others answer, which findMasters does not mend.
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
      if (connection instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes) {
        Futures.awaitQuietly(ClusterNodes.connectMasters(nodes), timeout);
      }
      Session opened =
          new Session(
              connection,
              connection instanceof StatefulRedisClusterConnection<byte[], byte[]> nodes
                  ? nodes.async()
                  : ((StatefulRedisConnection<byte[], byte[]>) connection).async(),
              keeper.nanos());
      String tooOld =
          versionProbe == null
              ? null
              : RedisVersion.obstacle(opened.commands(), versionProbe, timeout);
      unsupported = tooOld;
      if (tooOld != null) {
        connection.close();
        down(tooOld);
        return;
      }
      Session old = session;
      session = opened;
      if (old != null) {
        keeper.after(timeout, () -> Futures.detach(old.connection().closeAsync()));
      }
      if (keeper.isClosed()) {
        connection.close();
      } else if (reportedDown) {
        reportedDown = false;
        log.info("Redis is reachable again");
      }
    } catch (RuntimeException | LinkageError e) {
      Failures.report("Connecting to Redis", e);
      down(Text.of(e));
    }
  }

  private void down(String why) {
    problem = why;
    if (!quiet && !reportedDown && !keeper.isClosed()) {
      reportedDown = true;
      log.warn("Redis is unreachable, and will be retried: {}", why);
    }
  }

  @Override
  public void close() {
    keeper.close();
    Session last = session;
    problem = "the client is closed";
    session = null;
    if (last != null) {
      Futures.awaitQuietly(last.connection().closeAsync(), Duration.ofSeconds(2));
    }
    connector.shutdown().run();
  }
}
