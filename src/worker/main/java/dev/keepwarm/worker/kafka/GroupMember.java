package dev.keepwarm.worker.kafka;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Clock;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A thread that polls one consumer, and commits as far as its subclass says the work is done. The
 * subclass's hooks all run on that thread, and must not block it.
 */
public abstract class GroupMember implements Component {
  private static final Logger log = LoggerFactory.getLogger(GroupMember.class);
  private static final Duration POLL = ofMillis(50);

  /** A record ends a poll at once, so this delays only what the hooks do by themselves. */
  private static final Duration QUIET_POLL = ofMillis(400);

  private static final long QUIET_AFTER_MS = 5_000;
  private static final Duration COMMIT_TIMEOUT = ofSeconds(2);
  private static final long COMMIT_NANOS = MILLISECONDS.toNanos(500);

  protected final Consumer<byte[], byte[]> consumer;
  protected final Clock clock;
  private final String group;

  private Map<TopicPartition, OffsetAndMetadata> committed = Map.of();
  private volatile boolean joined;
  private volatile boolean leaving;
  private @Nullable Thread thread;

  protected GroupMember(KafkaClients kafka, String group, Clock clock) {
    this.clock = clock;
    consumer = kafka.consumer(group);
    this.group = group;
  }

  /** The topics to read. It is asked before every poll. */
  protected abstract Set<String> topics();

  /** Whether the worker must stop if it may no longer read this one. */
  protected boolean needs(String topic) {
    return true;
  }

  /** Called after every poll, with or without records. */
  protected abstract void handle(ConsumerRecords<byte[], byte[]> records);

  /** For each partition, the first offset that is not finished. */
  protected abstract Map<TopicPartition, OffsetAndMetadata> finished();

  /** These partitions are this worker's now. It may wait for the group's coordinator. */
  protected void onAssigned(Collection<TopicPartition> partitions) {}

  /** These partitions are another worker's now. */
  protected abstract void forget(Collection<TopicPartition> partitions);

  @Override
  public void start(java.util.function.Consumer<Throwable> died) {
    thread =
        Threads.start(
            group,
            () -> {
              try {
                run();
              } catch (Throwable e) {
                died.accept(e);
              } finally {
                ClientVersions.close(consumer, COMMIT_TIMEOUT);
              }
            });
  }

  private void run() {
    ConsumerRebalanceListener listener =
        new ConsumerRebalanceListener() {
          @Override
          public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
            onAssigned(partitions);
            committed = Map.of();
            joined = true;
          }

          @Override
          public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
            try {
              consumer.commitSync(finished(), COMMIT_TIMEOUT);
            } catch (KafkaException e) {
              log.debug("The next owner will repeat some work", e);
            }
            forget(partitions);
          }

          @Override
          public void onPartitionsLost(Collection<TopicPartition> partitions) {
            forget(partitions);
          }
        };
    Set<String> subscribed = Set.of();
    long committedAt = clock.nanos();
    long busyAt = committedAt;
    while (!leaving) {
      Set<String> wanted = topics();
      if (!wanted.equals(subscribed)) {
        consumer.subscribe(wanted, listener);
        subscribed = wanted;
        busyAt = clock.nanos();
      }
      if (subscribed.isEmpty()) {
        LockSupport.parkNanos(POLL.toNanos());
        continue;
      }
      try {
        ConsumerRecords<byte[], byte[]> records =
            consumer.poll(clock.millisSince(busyAt) > QUIET_AFTER_MS ? QUIET_POLL : POLL);
        handle(records);
        if (!records.isEmpty() || !consumer.paused().isEmpty()) {
          busyAt = clock.nanos();
        }
      } catch (TopicAuthorizationException e) {
        if (e.unauthorizedTopics().isEmpty()
            || e.unauthorizedTopics().stream().anyMatch(this::needs)) {
          throw e;
        }
        // It will soon be left out of the topics.
        LockSupport.parkNanos(POLL.toNanos());
      }
      if (clock.nanos() - committedAt > COMMIT_NANOS) {
        committedAt = clock.nanos();
        commit(finished());
      }
    }
  }

  /** A commit that fails is covered by the next one. */
  private void commit(Map<TopicPartition, OffsetAndMetadata> offsets) {
    if (!offsets.equals(committed)) {
      consumer.commitAsync(
          offsets, (sent, error) -> committed = error == null ? offsets : Map.of());
    }
  }

  @Override
  public final boolean isReady() {
    return joined;
  }

  @Override
  public void leave() {
    leaving = true;
    if (thread == null) {
      consumer.close();
    } else {
      Threads.join(thread, ofSeconds(10));
    }
  }
}
