package dev.keepwarm.core.store;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Futures;
import io.lettuce.core.RedisException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * What is known of all of a Redis's masters.
 *
 * @param continuity changes with a restart or a failover, which can lose an invalidation
 * @param evicted the keys that they have evicted
 * @param fill the share of its memory that the fullest uses
 */
public record RedisState(String continuity, long evicted, double fill) {
  private static final double GIVES_WAY_FROM = 0.75;
  private static final double GIVEN_WAY_AT = 0.9;

  /** It fails unless each master answers {@code INFO}. */
  public static CompletableFuture<RedisState> of(RedisLink link) {
    return completedFuture(link)
        .thenCompose(
            same -> {
              List<CompletableFuture<String>> asked =
                  Shard.all(link).stream()
                      .map(shard -> shard.master().call(redis -> redis.info("default")))
                      .toList();
              return Futures.all(asked)
                  .thenApply(
                      done ->
                          of(
                              asked.stream()
                                  .map(CompletableFuture::join)
                                  .map(ServerInfo::new)
                                  .toList()));
            });
  }

  static RedisState of(List<ServerInfo> masters) {
    return new RedisState(
        masters.stream()
            .map(info -> field(info, "run_id") + " " + info.text("master_replid2").orElse(""))
            .sorted()
            .collect(joining(",")),
        masters.stream().mapToLong(info -> Long.parseLong(field(info, "evicted_keys"))).sum(),
        masters.stream().mapToDouble(RedisState::fill).max().orElse(0));
  }

  private static double fill(ServerInfo info) {
    return Double.parseDouble(field(info, "used_memory"))
        / (double)
            info.number("maxmemory")
                .filter(limit -> limit > 0)
                .or(() -> info.number("total_system_memory"))
                .filter(limit -> limit > 0)
                .orElse(Long.MAX_VALUE);
  }

  private static String field(ServerInfo info, String name) {
    return info.text(name).orElseThrow(() -> new RedisException("INFO does not give " + name));
  }

  /** The share of the cold keys, such as of {@code renewFor}, for which there is room. */
  public double room() {
    return Math.max(0, Math.min(1, (GIVEN_WAY_AT - fill) / (GIVEN_WAY_AT - GIVES_WAY_FROM)));
  }
}
