package dev.keepwarm.worker.invalidation;

import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.invalidate.TagInvalidator;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.Component;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.KnownTopics;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.registry.Peers;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Runtimes;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.util.List;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;

/** What a worker's consumers of invalidations share. */
public final class Invalidations {
  final Registry registry;
  final Peers peers;
  final KafkaClients kafka;
  final Outbox outbox;
  final Scheduler scheduler;
  final FollowHealth follows;
  final Invalidators invalidators;
  private final Runtimes<ServerRuntime>.Part<TagInvalidator> tags;

  public Invalidations(
      Registry registry,
      Peers peers,
      KafkaClients kafka,
      Outbox outbox,
      KnownTopics topics,
      Invalidators invalidators) {
    this.registry = registry;
    this.peers = peers;
    this.kafka = kafka;
    this.outbox = outbox;
    scheduler = registry.mainRedis().scheduler();
    follows =
        new FollowHealth(registry::config, new TableShapes(registry::config), topics, scheduler);
    this.invalidators = invalidators;
    tags = registry.servers.attach(server -> invalidators.tagsOf(server.name(), server.redis()));
    registry.caches.attach(
        cache -> registry.meters.counter("keepwarm.invalidations", "cache", cache.name()));
  }

  /** The member of the group that stays this far behind. */
  public Component consumer(long delayMs) {
    return new InvalidationConsumer(this, delayMs);
  }

  public Component catchUp(Admin admin) {
    return new CatchUp(this, admin);
  }

  /**
   * Of these topics, those that can be read without harm to the others. The main file's are needed.
   */
  Set<String> usable(WorkerConfig config, long delayMs) {
    Set<String> needed = config.mainFile().invalidationTopics(delayMs);
    return config.invalidationTopics(delayMs).stream()
        .filter(topic -> needed.contains(topic) || follows.topics.mayRead(topic))
        .collect(toSet());
  }

  /** It may block. */
  public void readTables() {
    follows.tables.refresh();
  }

  /** See {@link TagInvalidator#attend}. */
  public void attendToTags() {
    tags.all().forEach(TagInvalidator::attend);
  }

  public List<Problem> problems() {
    return follows.problems();
  }
}
