package dev.keepwarm.worker.node;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.invalidate.TagInvalidator;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.ThreadScheduler;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.guard.Guards;
import dev.keepwarm.worker.invalidation.Invalidations;
import dev.keepwarm.worker.invalidation.Invalidators;
import dev.keepwarm.worker.invalidation.TableFeeds;
import dev.keepwarm.worker.kafka.Component;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.KnownTopics;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.kafka.Pauses;
import dev.keepwarm.worker.planner.Planner;
import dev.keepwarm.worker.rebuilder.Rebuilds;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.RebuildResult;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Runtimes;
import dev.keepwarm.worker.registry.ServerRuntime;
import dev.keepwarm.worker.renewal.MemoryWatch;
import dev.keepwarm.worker.renewal.Renewals;
import dev.keepwarm.worker.status.Work;
import dev.keepwarm.worker.watch.FlushWatch;
import dev.keepwarm.worker.watch.Watcher;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.jspecify.annotations.Nullable;

/** The parts that need Kafka, which exist once the main file's topics do. */
final class KafkaComponents implements Work, AutoCloseable {
  private static final Duration TOPIC_CHECK = ofSeconds(2);

  private static final Duration LONGEST_HANDOVER = ofSeconds(15);

  /** What loads values, which it does for the gateway with no Kafka too. */
  record Loading(
      Guards guards,
      MemoryWatch memory,
      Renewals renewals,
      Rebuilds rebuilds,
      Invalidators invalidators) {}

  private final Registry registry;
  private final Outbox outbox;
  private final ThreadScheduler catalogue;
  private final ThreadScheduler topicWatch;
  private final Planner planner;
  private final Pauses pauses;
  private final Guards guards;
  private final Renewals renewals;
  private final MemoryWatch memory;
  private final Rebuilds rebuilds;
  private final Invalidations invalidations;
  private final TableFeeds feeds;
  private final OriginTopics originTopics;
  private final Members members;
  private final BooleanSupplier kafkaIsUp;
  private volatile Runtimes<ServerRuntime>.@Nullable Part<Watcher> watchers;
  private volatile Runtimes<ServerRuntime>.@Nullable Part<FlushWatch> flushes;

  /** The gateway's own, so that a flood of posts cannot crowd results out. */
  private final @Nullable Outbox posted;

  KafkaComponents(
      Node.Shared shared, Loading loading, int partitions, Admin admin, BooleanSupplier kafkaIsUp) {
    registry = shared.registry();
    guards = loading.guards();
    renewals = loading.renewals();
    rebuilds = loading.rebuilds();
    memory = loading.memory();
    this.kafkaIsUp = kafkaIsUp;
    WorkerConfig config = shared.config();
    Scheduler scheduler = shared.redis().scheduler();
    KnownTopics topics = new KnownTopics();
    originTopics = new OriginTopics(registry, topics, admin);
    pauses = new Pauses(shared.kafka(), config.namespace());
    outbox = new Outbox(shared.kafka(), scheduler);

    planner =
        new Planner(
            registry,
            shared.kafka(),
            shared.stateDir(),
            new Planner.Setup(
                partitions,
                cache -> pauses.isPaused(cache) || !originTopics.isUsable(cache.origin()),
                renewals::statusOf,
                memory::roomOf),
            scheduler);
    posted = config.gateway() == null ? null : new Outbox(shared.kafka(), scheduler);

    invalidations =
        new Invalidations(
            registry, shared.peers(), shared.kafka(), outbox, topics, loading.invalidators());
    feeds = new TableFeeds(registry, shared.peers(), loading.invalidators(), rebuilds::loadMs);
    members =
        new Members(
            registry,
            List.of(pauses, planner, invalidations.catchUp(admin)),
            some -> groupsOf(some, shared.kafka()),
            scheduler);
    originTopics.refresh();
    catalogue = new ThreadScheduler("catalogue", scheduler);
    Futures.awaitQuietly(
        CompletableFuture.runAsync(
            invalidations::readTables, first -> catalogue.after(Duration.ZERO, first)),
        ofSeconds(5));
    catalogue.every(ofSeconds(30), invalidations::readTables);
    topicWatch = new ThreadScheduler("topics", scheduler);
    registry.caches.attach(
        cache ->
            registry.meters.gauge(
                    "keepwarm.paused",
                    Tags.of("cache", cache.name()),
                    cache,
                    same -> pauses.isPaused(same.config) ? 1 : 0)
                != null);
  }

  /** How to make a member of each group that a configuration needs. */
  private Map<String, Supplier<Component>> groupsOf(WorkerConfig config, KafkaClients kafka) {
    Map<String, Supplier<Component>> groups = new LinkedHashMap<>();
    config.origins().values().stream()
        .map(config::rebuilderGroup)
        .forEach(
            group ->
                groups.put(group, () -> rebuilds.consumer(kafka, group, originTopics::isUsable)));
    config
        .invalidationDelays()
        .forEach(
            delay ->
                groups.put(
                    config.namespace().invalidatorGroup(delay),
                    () -> invalidations.consumer(delay)));
    return groups;
  }

  void start(BiConsumer<String, Throwable> died) {

    feeds.follow();
    members.start(died);
    WorkerConfig config = registry.config();
    watchers =
        registry.servers.attach(
            server -> new Watcher(registry, server, guards, this::announce, kafkaIsUp),
            Watcher::close);
    if (config.planner().get(WorkerSettings.RESTORE_AFTER_FLUSH)) {
      flushes =
          registry.servers.attach(
              server ->
                  new FlushWatch(
                      server,
                      isLost -> planner.restore(server, isLost),
                      planner::isIdle,
                      registry.meters),
              FlushWatch::close);
    }
    topicWatch.every(TOPIC_CHECK, this::followConfiguration);
    registry.mainRedis().scheduler().every(TagInvalidator.ATTENDANCE, invalidations::attendToTags);
    topicWatch.every(ofMinutes(1), feeds::tidy);
    AtomicBoolean tablesAreDue = new AtomicBoolean();
    AtomicBoolean topicsAreDue = new AtomicBoolean();
    registry.onChange(
        () -> {
          soon(topicWatch, topicsAreDue, this::followConfiguration);
          soon(catalogue, tablesAreDue, invalidations::readTables);
        });
  }

  /** Once, however many changes come meanwhile. */
  private static void soon(Scheduler thread, AtomicBoolean due, Runnable task) {
    if (due.compareAndSet(false, true)) {
      thread.after(
          Duration.ZERO,
          () -> {
            due.set(false);
            task.run();
          });
    }
  }

  private void followConfiguration() {
    feeds.follow();
    originTopics.refresh();
    members.follow();
  }

  List<String> obstacles() {
    return members.obstacles();
  }

  boolean isPaused(CacheConfig cache) {
    return pauses.isPaused(cache);
  }

  CompletableFuture<?> publish(RebuildResult result) {
    return outbox.send(registry.config().namespace().rebuildResults(), result.id(), result);
  }

  CompletableFuture<?> announce(AccessEvent event) {
    return outbox.send(registry.config().namespace().accessEvents(), null, event);
  }

  @Nullable Outbox gatewaysOutbox() {
    return posted;
  }

  @Override
  public Planner planner() {
    return planner;
  }

  @Override
  public Rebuilds rebuilds() {
    return rebuilds;
  }

  @Override
  public List<Problem> problems() {
    List<Problem> found = new ArrayList<>(outbox.problems());
    Optional.ofNullable(posted).map(Outbox::problems).ifPresent(found::addAll);
    Optional.ofNullable(watchers)
        .ifPresent(each -> each.all().forEach(watcher -> found.addAll(watcher.problems())));
    found.addAll(rebuilds.problems());

    Stream.of(
            guards.problems(),
            invalidations.problems(),
            feeds.problems(),
            renewals.problems(),
            memory.problems(),
            originTopics.problems(),
            members.problems())
        .forEach(found::addAll);
    return found;
  }

  Set<String> pausedTargets() {
    return pauses.targets();
  }

  /** Leaves every group at once and first, so that the others take over while loads land. */
  @Override
  public void close() {
    catalogue.close();
    topicWatch.close();
    CompletableFuture<?> handedOver =
        feeds.leave().orTimeout(LONGEST_HANDOVER.toMillis(), MILLISECONDS);
    Optional.ofNullable(watchers).ifPresent(each -> each.all().forEach(Watcher::close));
    Optional.ofNullable(flushes).ifPresent(each -> each.all().forEach(FlushWatch::close));
    rebuilds.stop();
    members.leave();
    registry.stopParts();
    Futures.awaitQuietly(handedOver, LONGEST_HANDOVER);
    outbox.close();
    Optional.ofNullable(posted).ifPresent(Outbox::close);
  }
}
