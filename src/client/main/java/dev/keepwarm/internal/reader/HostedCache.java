package dev.keepwarm.internal.reader;

import dev.keepwarm.WarmCache;
import dev.keepwarm.core.store.CallNotes;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A cache, with what a framework that hosts it needs beside the public methods. */
public interface HostedCache<V> extends WarmCache<V> {
  /** Looks the key up on this thread, and loads nothing. */
  HostedRead<V> lookUp(String key);

  /** The same for distinct keys, in one round trip. */
  List<HostedRead<V>> lookUpAll(List<String> keys);

  /** Looks the key up without waiting. The future completes on a thread that must not block. */
  CompletableFuture<HostedRead<V>> lookUpAsync(String key);

  /** The same for a codec that is quick enough to run on the connection's own thread. */
  CompletableFuture<HostedRead<V>> lookUpInline(String key);

  /** Takes in a read that the host has made on its own connection. */
  HostedRead<V> onForeignRead(String key, byte @Nullable [] found);

  /** What Redis holds. It does not count as a read. */
  CompletableFuture<Optional<byte[]>> peek(String key);

  /** As {@link #invalidate}, with no grace. */
  void discard(String key);

  /** Voids the loads in flight whose Redis keys fit the pattern, in any hosted cache. */
  CompletableFuture<?> voidLoads(String glob);

  CallNotes calls();

  /** Whether it is followed, and this thread's transaction has written to a followed table. */
  boolean readsAround();

  /** Why an audit has ended its renewal; null if none has. */
  @Nullable String renewalObstacle();

  /** Whether its keys go to Kafka. */
  boolean isReported();

  /** Some of the application's own keys under the prefix. */
  CompletableFuture<Set<String>> sampleStrangers();

  /** The host has deleted every value by itself, after {@link #voidLoads}. */
  void onForeignClear();

  /** Takes the way to make a clearing of the host's own once more. */
  void repeatAfterFailover(String pattern, Supplier<CompletableFuture<?>> again);

  /** The host has changed this key in Redis by itself, or with null any of them. */
  void onForeignWrite(@Nullable String key);
}
