package dev.keepwarm.worker.planner;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.TopicReader;
import dev.keepwarm.worker.policy.Demand;
import dev.keepwarm.worker.policy.KeyState;
import dev.keepwarm.worker.records.KeyId;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads the planner's state from its changelog, so that no worker need be asked. */
public final class StoredKeys {
  /** A key's partition, and its state if it has any. */
  public record Found(int partition, @Nullable KeyState state, @Nullable String lastError) {}

  private StoredKeys() {}

  /** The rate of each key in demand, in reads per second, hottest first. */
  public static Map<String, Double> inDemand(
      KafkaClients kafka, Namespace namespace, CacheConfig cache, long now) {
    Demand demand = Demand.of(cache);
    Map<String, Double> rates = new HashMap<>();
    try (Consumer<byte[], byte[]> consumer = kafka.reader()) {
      TopicReader.readAll(
          consumer,
          TopicReader.partitions(consumer, changelog(namespace)),
          record -> {
            KeyId id = KeyId.parse(new String(record.key(), UTF_8));
            if (id.cache().equals(cache.name())) {
              KeyState state = decode(record.value());
              rates.compute(
                  id.key(),
                  (key, before) ->
                      state != null && demand.holds(state, now)
                          ? 1_000 * demand.rate(state, now)
                          : null);
            }
          });
    }
    KeyState pinned = new KeyState();
    pinned.pin();
    cache
        .alwaysWarm()
        .forEach(key -> rates.merge(key, 1_000 * demand.weight(pinned, now), Math::max));
    return rates.entrySet().stream()
        .sorted(Map.Entry.<String, Double>comparingByValue().reversed())
        .collect(
            toMap(
                Map.Entry::getKey,
                Map.Entry::getValue,
                (first, second) -> first,
                LinkedHashMap::new));
  }

  public static Found find(KafkaClients kafka, Namespace namespace, KeyId id) {
    byte[] recordKey = id.toString().getBytes(UTF_8);
    try (Consumer<byte[], byte[]> consumer = kafka.reader()) {
      int partition = id.partition(TopicReader.partitions(consumer, changelog(namespace)).size());
      AtomicReference<byte @Nullable []> last = new AtomicReference<>();
      TopicReader.readAll(
          consumer,
          List.of(new TopicPartition(changelog(namespace), partition)),
          record -> {
            if (Arrays.equals(record.key(), recordKey)) {
              last.set(record.value());
            }
          });
      return new Found(partition, decode(last.get()), KeyState.errorIn(last.get()));
    }
  }

  private static @Nullable KeyState decode(byte @Nullable [] stored) {
    KeyState state = new KeyState();
    return stored != null && state.decode(stored) ? state : null;
  }

  private static String changelog(Namespace namespace) {
    return namespace.plannerGroup() + "-" + KeyPlanner.STORE + "-changelog";
  }
}
