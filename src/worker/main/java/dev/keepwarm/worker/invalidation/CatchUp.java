package dev.keepwarm.worker.invalidation;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.ClientVersions;
import dev.keepwarm.worker.kafka.Component;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.registry.Peers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes up for the group's members that lack a cache, or have it elsewhere. Such a member passes
 * over its invalidations, or deletes other keys.
 *
 * <p>So a worker reads every partition by itself, for each cache that it has just gained or that
 * another lacks. It starts from before that began, and goes on until all agree. An invalidation can
 * safely be applied twice, and the other caches are left alone.
 */
final class CatchUp implements Component {
  /** Covers the time in which a file reaches one worker and not yet another, or none. */
  private static final Duration AFTER_A_CHANGE = ofMinutes(2);

  /** Covers the time in which a worker that joins is noticed. */
  private static final Duration AFTER_A_JOIN = ofSeconds(10);

  /** Its followed topics and the other workers' versions are known after so long. */
  private static final long SHORTEST_MS = 5_000;

  private static final Duration POLL = ofMillis(100);
  private static final Duration PATIENCE = ofSeconds(10);
  private static final Logger log = LoggerFactory.getLogger(CatchUp.class);

  /** The caches that it began to read for at one time. */
  private final class Cohort {
    final Set<String> placed;
    final long beganAt = worker.scheduler.nanos();
    final long since;
    final Map<TopicPartition, Long> next = new HashMap<>();
    Targets targets;

    /** Where it may end; null while it is needed. */
    @Nullable Map<TopicPartition, Long> until;

    Cohort(Set<String> placed, Duration back) {
      this.placed = placed;
      since = worker.scheduler.millis() - back.toMillis();
      targets = find();
    }

    Targets find() {
      return Targets.ofPart(
          config,
          config.caches().values().stream()
              .filter(cache -> placed.contains(idOf(cache)))
              .map(CacheConfig::name)
              .collect(toSet()),
          worker.follows.tables);
    }
  }

  private final Invalidations worker;
  private final Admin admin;
  private final Deletions deletions;
  private final List<Cohort> cohorts = new ArrayList<>();

  /** Since when this worker has had each cache where it now is, in {@link Clock#nanos}. */
  private final Map<String, Long> placedAt = new HashMap<>();

  /**
   * When it last heard of the others, and the last spell in which it did not, in {@link
   * Clock#nanos}.
   */
  private long heardAt;

  private long deafFrom;
  private long deafUntil;
  private WorkerConfig config;
  private @Nullable Consumer<byte[], byte[]> consumer;
  private @Nullable Thread thread;
  private volatile boolean leaving;

  CatchUp(Invalidations worker, Admin admin) {
    this.worker = worker;
    this.admin = admin;
    heardAt = worker.scheduler.nanos();
    deafFrom = heardAt;
    deafUntil = heardAt - AFTER_A_JOIN.toNanos();
    deletions = new Deletions(worker.invalidators, worker.scheduler, worker.registry.meters);
    config = worker.registry.config();
    config.caches().values().forEach(cache -> placedAt.put(idOf(cache), worker.scheduler.nanos()));
  }

  private static String idOf(CacheConfig cache) {
    return cache.name() + " " + cache.placement();
  }

  @Override
  public String name() {
    return "the catching up with invalidations";
  }

  @Override
  public void start(java.util.function.Consumer<Throwable> died) {
    thread =
        Threads.start(
            "catch-up",
            () -> {
              try {
                run();
              } catch (Throwable e) {
                died.accept(e);
              } finally {
                disconnect();
              }
            });
  }

  private void run() {
    Throttle warnings = new Throttle();
    long checkedAt = worker.scheduler.nanos();
    while (!leaving) {
      try {
        gather();
        if (cohorts.isEmpty()) {
          disconnect();
          LockSupport.parkNanos(Peers.TICK.toNanos() / 2);
          continue;
        }
        consumer = requireNonNullElseGet(consumer, () -> worker.kafka.reader());
        if (worker.scheduler.millisSince(checkedAt) > 1_000
            || cohorts.stream().anyMatch(cohort -> cohort.next.isEmpty())
            || consumer.assignment().isEmpty()) {
          checkedAt = worker.scheduler.nanos();
          assign(consumer);
          endSettled(consumer);
        }
        read(consumer);
      } catch (KafkaException e) {
        if (!leaving && warnings.allow()) {
          log.warn(
              "The invalidations of changed caches cannot be read, and will be retried: {}",
              Text.of(e));
        }
        disconnect();
        LockSupport.parkNanos(SECONDS.toNanos(1));
      }
    }
  }

  /** Begins a cohort for the caches that newly need one. */
  @SuppressWarnings(
      "ReferenceEquality") // A change makes a new one, and comparing them would take long.
  private void gather() {
    Set<String> wanted = new HashSet<>();
    WorkerConfig latest = worker.registry.config();
    if (latest != config) {
      config = latest;
      Set<String> placed = config.caches().values().stream().map(CatchUp::idOf).collect(toSet());
      placedAt.keySet().retainAll(placed);
      placed.stream()
          .filter(id -> placedAt.putIfAbsent(id, worker.scheduler.nanos()) == null)
          .forEach(wanted::add);
      cohorts.removeIf(
          cohort -> {
            cohort.placed.retainAll(placed);
            cohort.targets = cohort.find();
            return cohort.placed.isEmpty();
          });
    }
    Peers.View view = worker.peers.view();
    if (view != null && view.askedAt() - heardAt > 0) {
      if (view.askedAt() - heardAt > SECONDS.toNanos(5)) {
        deafFrom = heardAt - deafUntil > AFTER_A_JOIN.toNanos() ? heardAt : deafFrom;
        deafUntil = view.askedAt();
      }
      heardAt = view.askedAt();
    }
    wanted.addAll(lacked());
    cohorts.forEach(cohort -> wanted.removeAll(cohort.placed));
    if (!wanted.isEmpty()) {
      Duration back =
          wanted.stream()
                  .anyMatch(
                      id ->
                          worker.scheduler.millisSince(requireNonNull(placedAt.get(id)))
                              < AFTER_A_CHANGE.toMillis())
              ? AFTER_A_CHANGE
              : AFTER_A_JOIN;
      cohorts.add(
          new Cohort(
              wanted,
              back.plusMillis(worker.scheduler.millisSince(wasDeaf() ? deafFrom : heardAt))));
    }
  }

  /** After the main Redis has been away, the others need a while to post again. */
  private boolean wasDeaf() {
    return worker.scheduler.millisSince(deafUntil) < AFTER_A_JOIN.toMillis();
  }

  private Set<String> lacked() {
    Peers.View view = worker.peers.view();
    return view == null
        ? Set.of()
        : view.lacked().stream()
            .map(config.caches()::get)
            .filter(Objects::nonNull)
            .map(CatchUp::idOf)
            .collect(toSet());
  }

  /** A cohort starts no later than the group has committed, as a backlog is older than its time. */
  private void assign(Consumer<byte[], byte[]> reader) {
    boolean moved = reader.assignment().isEmpty();
    for (Cohort cohort : cohorts) {
      Map<TopicPartition, Long> times = new HashMap<>();
      cohort.targets.topics().stream()
          .filter(worker.follows.topics::mayRead)
          .flatMap(topic -> reader.partitionsFor(topic, PATIENCE).stream())
          .map(info -> new TopicPartition(info.topic(), info.partition()))
          .filter(partition -> !cohort.next.containsKey(partition))
          .forEach(partition -> times.put(partition, cohort.since));
      if (!times.isEmpty()) {
        Map<TopicPartition, Long> ends = reader.endOffsets(times.keySet(), PATIENCE);
        Map<TopicPartition, OffsetAndTimestamp> first = reader.offsetsForTimes(times, PATIENCE);
        Map<TopicPartition, OffsetAndMetadata> committed =
            Groups.committed(admin, config.namespace().invalidatorGroup(0));
        ends.forEach(
            (partition, end) ->
                cohort.next.put(
                    partition,
                    Math.min(
                        Optional.ofNullable(first.get(partition))
                            .map(OffsetAndTimestamp::offset)
                            .orElse(end),
                        Optional.ofNullable(committed.get(partition))
                            .map(OffsetAndMetadata::offset)
                            .orElse(end))));
        moved = true;
      }
      moved |=
          cohort
              .next
              .keySet()
              .removeIf(partition -> !worker.follows.topics.mayRead(partition.topic()));
    }
    if (moved) {
      Map<TopicPartition, Long> least = new HashMap<>();
      cohorts.forEach(
          cohort ->
              cohort.next.forEach(
                  (partition, offset) -> least.merge(partition, offset, Math::min)));
      reader.assign(least.keySet());
      least.forEach(reader::seek);
    }
  }

  private void endSettled(Consumer<byte[], byte[]> reader) {
    Set<String> lacked = lacked();
    for (Cohort cohort : cohorts) {
      cohort.until =
          cohort.next.isEmpty()
                  || wasDeaf()
                  || heardAt - cohort.beganAt < MILLISECONDS.toNanos(SHORTEST_MS)
                  || !Collections.disjoint(cohort.placed, lacked)
              ? null
              : requireNonNullElseGet(
                  cohort.until, () -> reader.endOffsets(cohort.next.keySet(), PATIENCE));
    }
    cohorts.removeIf(
        cohort ->
            cohort.until != null
                && cohort.until.entrySet().stream()
                    .allMatch(
                        end ->
                            !reader.assignment().contains(end.getKey())
                                || reader.position(end.getKey(), PATIENCE) >= end.getValue()));
  }

  private void read(Consumer<byte[], byte[]> reader) {
    if (reader.assignment().isEmpty() || deletions.areFull()) {
      LockSupport.parkNanos(POLL.toNanos());
      return;
    }
    Set<Targets.Target> found = new HashSet<>();
    ConsumerRecords<byte[], byte[]> records = reader.poll(POLL);
    long now = worker.scheduler.millis();
    // What has changed during the poll gets a cohort of its own, which reads these again.
    for (ConsumerRecord<byte[], byte[]> record : records) {
      TopicPartition partition = new TopicPartition(record.topic(), record.partition());
      for (Cohort cohort : cohorts) {
        if (record.offset() >= cohort.next.getOrDefault(partition, Long.MAX_VALUE)) {
          cohort.next.put(partition, record.offset() + 1);
          found.addAll(
              cohort.targets.of(
                  record,
                  now,
                  reason -> log.debug("The group's member judges this record: {}", reason)));
        }
      }
    }
    deletions.add(found);
    found.stream()
        .flatMap(target -> delaysOf(target).map(delay -> Map.entry(delay, target)))
        .collect(groupingBy(Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, toSet())))
        .forEach((delay, again) -> deletions.addLater(again, delay));
  }

  /** After which a second invalidation is due. */
  private Stream<Duration> delaysOf(Targets.Target target) {
    return (target instanceof Targets.Tag tag
            ? requireNonNull(tag.caches()).stream()
            : Stream.of(((Targets.InCache) target).cache()))
        .map(cache -> config.cache(cache).get(Settings.SECOND_INVALIDATION))
        .filter(delay -> !delay.isZero())
        .distinct();
  }

  private void disconnect() {
    if (consumer != null) {
      ClientVersions.close(consumer, Duration.ZERO);
      consumer = null;
    }
  }

  @Override
  public boolean isReady() {
    return true;
  }

  @Override
  public void leave() {
    leaving = true;
    if (thread != null) {
      Threads.join(thread, ofSeconds(2));
    }
  }
}
