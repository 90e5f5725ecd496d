package dev.keepwarm.internal.redis;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Text;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisFuture;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Invalidates keys and, if asked, waits until Redis's replicas have the deletion too. */
public final class Invalidator implements AutoCloseable {

  /** How many replicas must confirm, and how soon. A count of zero does not wait. */
  public record Replicas(int count, Duration timeout) {}

  private final RedisClients.Connector connector;
  private final Duration timeout;

  /** {@code WAIT} blocks its connection, so it never goes on the one that reads use. */
  private @Nullable RedisLink waiting;

  public Invalidator(RedisClients.Connector connector, Duration timeout) {
    this.connector = new RedisClients.Connector(connector.open(), connector.cluster(), () -> {});
    this.timeout = timeout;
  }

  /** Returns once Redis has confirmed every key, or throws a {@link RedisException}. */
  public void invalidate(CacheStore store, Collection<String> keys, Replicas replicas) {
    // On the shared connection first, so that the keys go even while another call is waiting.
    Futures.join(Futures.all(keys.stream().map(store::invalidate).toList()));
    awaitReplicas(store, keys, replicas);
  }

  /** Returns once the replicas of these keys' nodes have everything that was written so far. */
  public void awaitReplicas(CacheStore store, Collection<String> keys, Replicas replicas) {
    if (replicas.count() == 0 || keys.isEmpty()) {
      return;
    }
    RedisLink link = waitingLink();
    Map<String, String> oneKeyPerNode = new HashMap<>();
    keys.forEach(key -> oneKeyPerNode.put(link.nodeOf(store.redisKey(key)), key));
    List<CompletableFuture<Long>> confirmed =
        oneKeyPerNode.values().stream()
            .map(key -> replicate(link, store.keys(key)[3], replicas))
            .toList();
    for (CompletableFuture<Long> count : confirmed) {
      if (Futures.join(count) < replicas.count()) {
        throw new RedisException(
            count.join()
                + " of "
                + replicas.count()
                + " replicas confirmed within "
                + Text.of(replicas.timeout()));
      }
    }
  }

  /** {@code WAIT} covers everything up to its own connection's last write, so it follows one. */
  private CompletableFuture<Long> replicate(RedisLink link, byte[] marker, Replicas replicas) {
    return link.limit(
        link.onNodeOf(marker)
            .thenCompose(
                node -> {
                  RedisFuture<List<Object>> written =
                      Script.TOUCH.send(node, new byte[][] {marker});
                  RedisFuture<Long> count =
                      node.waitForReplication(replicas.count(), replicas.timeout().toMillis());
                  return written.thenCompose(done -> count);
                }),
        replicas.timeout().plus(timeout));
  }

  private synchronized RedisLink waitingLink() {
    if (waiting == null) {
      waiting = RedisLink.open(connector, timeout);
    }
    return waiting;
  }

  @Override
  public synchronized void close() {
    if (waiting != null) {
      waiting.close();
    }
  }
}
