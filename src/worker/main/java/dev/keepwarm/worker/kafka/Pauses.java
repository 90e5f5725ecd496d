package dev.keepwarm.worker.kafka;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.records.Control;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/** Follows the controls topic. It has read all of it before it can be asked. */
public final class Pauses implements Component {
  private static final int MAX_TARGETS = 10_000;

  private final Consumer<byte[], byte[]> consumer;
  private final Set<String> paused = ConcurrentHashMap.newKeySet();
  private final String topic;
  private volatile boolean leaving;
  private @Nullable Thread thread;

  public Pauses(KafkaClients kafka, Namespace namespace) {
    consumer = kafka.listener();
    topic = namespace.controls();
  }

  /** The targets that are paused now. */
  public static Set<String> read(KafkaClients kafka, Namespace namespace) {
    Pauses pauses = new Pauses(kafka, namespace);
    try {
      TopicReader.readAll(
          pauses.consumer, TopicReader.partitions(pauses.consumer, pauses.topic), pauses::apply);
      return Set.copyOf(pauses.paused);
    } finally {
      pauses.leave();
    }
  }

  public Set<String> targets() {
    return Set.copyOf(paused);
  }

  public boolean isPaused(CacheConfig cache) {
    return Control.covers(paused, cache);
  }

  private void apply(ConsumerRecord<byte[], byte[]> record) {
    Control control = Json.readOrNull(record.value(), Control.class);
    if (control != null && !control.paused()) {
      paused.remove(control.target());
    } else if (control != null && paused.size() < MAX_TARGETS) {
      paused.add(control.target());
    }
  }

  @Override
  public String name() {
    return "the reader of " + topic;
  }

  @Override
  public void start(java.util.function.Consumer<Throwable> died) {
    TopicReader.readAll(consumer, TopicReader.partitions(consumer, topic), this::apply);
    thread =
        Threads.start(
            "controls",
            () -> {
              try {
                while (!leaving) {
                  consumer.poll(ofMinutes(1)).forEach(this::apply);
                }
              } catch (WakeupException e) {
                leaving = true;
              } catch (Throwable e) {
                died.accept(e);
              }
            });
  }

  @Override
  public boolean isReady() {
    return true;
  }

  @Override
  public void leave() {
    leaving = true;
    if (thread != null) {
      consumer.wakeup();
      Threads.join(thread, ofSeconds(5));
    }
    ClientVersions.close(consumer, Duration.ZERO);
  }
}
