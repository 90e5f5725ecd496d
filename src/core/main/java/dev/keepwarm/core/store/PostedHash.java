package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.core.Json;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * A Redis hash in which each worker keeps a small JSON record up to date. It expires so long after
 * the last post.
 */
public record PostedHash<T>(RedisLink link, String key, Class<T> type, Duration kept) {
  public PostedHash {
    // Jackson's first look at a type is slow. On the I/O thread, it would time other replies out.
    Json.MAPPER.readerFor(type);
  }

  public CompletableFuture<?> post(String field, T value) {
    return Script.POST.run(
        link, new byte[][] {key.getBytes(UTF_8)}, field, Json.write(value), kept.toMillis());
  }

  public CompletableFuture<?> withdraw(String field) {
    return link.call(redis -> redis.hdel(key.getBytes(UTF_8), field.getBytes(UTF_8)));
  }

  /** Every record that can be understood, by its field. */
  public CompletableFuture<Map<String, T>> read() {
    return link.call(redis -> redis.hgetall(key.getBytes(UTF_8)))
        .thenApply(
            fields -> {
              Map<String, T> records = new HashMap<>();
              fields.forEach(
                  (field, json) ->
                      records.compute(
                          new String(field, UTF_8), (same, none) -> Json.readOrNull(json, type)));
              return records;
            });
  }
}
