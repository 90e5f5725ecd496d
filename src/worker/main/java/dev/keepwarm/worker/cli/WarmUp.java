package dev.keepwarm.worker.cli;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.kafka.TopicReader;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Sends rebuild requests as the planner would, a window at a time, and follows their results. */
final class WarmUp {
  /** How the keys ended, with the errors of the first few that failed. */
  record Summary(Map<Outcome, Integer> outcomes, Map<String, String> errors) {}

  private static final long DEADLINE_MS = 30_000;
  private static final long RETRY_MS = 500;
  private static final int MAX_LOADS = 3;
  private static final int MAX_ERRORS = 20;

  private static final class Pending {
    final double rate;
    long sendAt;
    long sentAt = Long.MAX_VALUE;
    int failures;
    boolean suspect;

    Pending(double rate) {
      this.rate = rate;
    }
  }

  private final KafkaClients kafka;
  private final Namespace namespace;
  private final CacheConfig cache;
  private final Clock clock;
  private final Map<String, Pending> pending = new LinkedHashMap<>();
  private final Summary summary = new Summary(new EnumMap<>(Outcome.class), new LinkedHashMap<>());
  private String lastReason = "no worker has answered";

  WarmUp(KafkaClients kafka, Namespace namespace, CacheConfig cache, Clock clock) {
    this.clock = clock;
    this.kafka = kafka;
    this.namespace = namespace;
    this.cache = cache;
  }

  /**
   * Takes each key's reads per second, which is its priority. Throws if the fleet stops making
   * progress.
   */
  Summary run(Map<String, Double> rates, Runnable keyEnded) {
    OriginConfig origin = cache.origin();
    boolean single = !cache.fetch().isBatch() && !cache.fetch().isCode();
    int window =
        Math.max(
            64,
            Math.min(
                5_000,
                4
                    * origin.limits().maxConcurrency()
                    * (single ? 1 : cache.get(WorkerSettings.BATCH_SIZE))));
    long patienceMs = 2 * DEADLINE_MS + origin.timeout().toMillis();
    Iterator<Map.Entry<String, Double>> next = rates.entrySet().iterator();
    try (Consumer<byte[], byte[]> results = kafka.reader();
        Outbox outbox = new Outbox(kafka, clock)) {
      List<TopicPartition> partitions = TopicReader.partitions(results, namespace.rebuildResults());
      results.assign(partitions);
      results.endOffsets(partitions).forEach(results::seek);
      long progressAt = clock.millis();
      while (next.hasNext() || !pending.isEmpty()) {
        while (next.hasNext() && pending.size() < window) {
          Map.Entry<String, Double> key = next.next();
          pending.put(key.getKey(), new Pending(key.getValue()));
        }
        send(outbox, clock.millis());
        for (ConsumerRecord<byte[], byte[]> record : results.poll(ofMillis(100))) {
          RebuildResult result = Json.readOrNull(record.value(), RebuildResult.class);
          if (result != null && result.cache().equals(cache.name()) && ends(result)) {
            progressAt = clock.millis();
            keyEnded.run();
          }
        }
        if (clock.millis() - progressAt > patienceMs) {
          throw new KeepwarmException(
              "no key was loaded for " + Text.ofMillis(patienceMs) + ": " + lastReason, null);
        }
      }
    }
    return summary;
  }

  private void send(Outbox outbox, long now) {
    pending.forEach(
        (key, state) -> {
          if (state.sendAt <= now) {
            state.sentAt = now;
            state.sendAt = now + DEADLINE_MS + 5_000;
            RebuildRequest request =
                new RebuildRequest(
                    RebuildRequest.VERSION,
                    cache.name(),
                    key,
                    now,
                    now + DEADLINE_MS,
                    state.rate,
                    0,
                    0,
                    false,
                    state.suspect,
                    RETRY_MS);
            Futures.detach(
                outbox.send(
                    namespace.rebuildRequests(cache.origin().name()), request.id(), request));
          }
        });
  }

  private boolean ends(RebuildResult result) {
    Pending state = pending.get(result.key());
    if (state == null || result.requestAt() < state.sentAt) {
      return false;
    }
    lastReason = requireNonNullElse(result.error(), result.outcome().label());
    // A refusal by the breaker is not this key's failure.
    boolean gaveUp =
        result.outcome().isSettled()
            ? result.error() != null
            : result.outcome() == Outcome.FAILED
                && result.loadMs() != null
                && ++state.failures >= MAX_LOADS;
    if (!result.outcome().isSettled() && !gaveUp) {
      state.suspect = result.suspect();
      state.sendAt = clock.millis() + Math.max(RETRY_MS, result.retryAfterMs());
      return false;
    }
    pending.remove(result.key());
    summary.outcomes().merge(gaveUp ? Outcome.FAILED : result.outcome(), 1, Integer::sum);
    if (gaveUp && summary.errors().size() < MAX_ERRORS) {
      summary.errors().put(result.key(), lastReason);
    }
    return true;
  }
}
