package dev.keepwarm.worker.rebuilder;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Json;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.Claim;
import dev.keepwarm.internal.redis.OriginSlots;
import dev.keepwarm.internal.redis.RedisLink;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.GroupMember;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.status.WorkerStatus;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Consumes one origin's requests. What needs no load is answered at once; the rest joins the
 * backlog.
 */
public final class Rebuilder extends GroupMember {
  /** What every rebuilder of a worker uses. */
  public record Services(
      WorkerConfig config,
      KafkaClients kafka,
      Outbox outbox,
      RedisLink link,
      ScheduledExecutorService timer,
      MeterRegistry meters,
      Predicate<CacheConfig> paused) {}

  private static final int MAX_UNFINISHED = 20_000;
  private static final String HELD = "the cache is paused or only observed";
  private static final long SWEEP_MS = 250;

  /**
   * When full, with requests this old still unread, room is made for any hotter keys among them.
   */
  private static final long BEHIND_MS = 1_000;

  /** The planner has long since asked again, so a request this late needs no answer. */
  private static final long FORGOTTEN_MS = 60_000;

  private static final Duration MAX_DRAIN = ofSeconds(15);

  private final OriginConfig origin;
  private final Map<String, RebuiltCache> caches = new HashMap<>();
  private final Offsets offsets = new Offsets();
  private final Backlog backlog = new Backlog();
  private final Answers answers;
  private final Dispatcher dispatcher;
  private final Breakers breakers;
  private final OriginSlots slots;
  private final Predicate<Job> held;
  private final Counter unusable;
  private long sweptAt;
  private long newestRequestAt;

  public Rebuilder(Services services, OriginConfig origin, Map<String, Origin.Fetcher> fetchers) {
    super(
        services.kafka(),
        services.config().namespace().rebuilderGroup(origin.name()),
        List.of(services.config().namespace().rebuildRequests(origin.name())));
    this.origin = origin;
    MeterRegistry meters = services.meters();
    for (CacheConfig cache : services.config().cachesOf(origin)) {
      caches.put(
          cache.name(),
          new RebuiltCache(
              cache,
              new CacheStore(services.link(), services.timer(), cache.store()),
              requireNonNull(fetchers.get(cache.name())),
              meters));
    }
    answers = new Answers(services.outbox(), services.config().namespace());
    held = job -> job.cache().config.isObserved() || services.paused().test(job.cache().config);
    breakers = new Breakers(origin);
    slots =
        new OriginSlots(
            services.link(), services.timer(), services.config().namespace(), origin.name());
    dispatcher =
        new Dispatcher(
            origin, backlog, new OriginCall.Context(breakers, slots, answers, this::enqueue));
    Tags tags = Tags.of("origin", origin.name());
    meters.gauge("keepwarm.origin.slots.held", tags, slots, OriginSlots::held);
    meters.gauge(
        "keepwarm.origin.slots.limit", tags, origin, config -> config.limits().maxConcurrency());
    meters.gauge("keepwarm.origin.breaker.open", tags, breakers, state -> state.isOpen() ? 1 : 0);
    meters.gauge("keepwarm.origin.backlog", tags, backlog, Backlog::size);
    unusable = meters.counter("keepwarm.requests.dropped", tags);
  }

  @Override
  public String name() {
    return "the rebuilder of " + origin.name();
  }

  /** A cache's typical load time in milliseconds, or zero if this worker has not loaded it. */
  public long loadMs(String cache) {
    RebuiltCache known = caches.get(cache);
    return known == null ? 0 : known.typicalLoadMs();
  }

  @Override
  public void start(Consumer<Throwable> died) {
    dispatcher.start(died);
    super.start(died);
  }

  @Override
  protected void handle(ConsumerRecords<byte[], byte[]> records) {
    long now = System.currentTimeMillis();
    for (TopicPartition partition : records.partitions()) {
      records
          .records(partition)
          .forEach(
              record ->
                  accept(
                      Json.readOrNull(record.value(), RebuildRequest.class),
                      offsets.open(partition, record.offset()),
                      now));
    }
    boolean full = offsets.unfinished() >= MAX_UNFINISHED;
    if (now - sweptAt >= SWEEP_MS) {
      sweptAt = now;
      backlog.removeIf(held).forEach(job -> answers.shed(job, HELD));
      backlog
          .removeIf(job -> job.deadline() < now)
          .forEach(job -> answers.shed(job, "the origin had no room before the deadline"));
      if (full && now - newestRequestAt > BEHIND_MS && backlog.size() > MAX_UNFINISHED / 2) {
        backlog
            .removeLeastReadQuarter()
            .forEach(job -> answers.shed(job, "the backlog is full of keys that are read more"));
      }
    }
    if (full) {
      consumer.pause(consumer.assignment());
    } else {
      consumer.resume(consumer.paused());
    }
  }

  private void accept(@Nullable RebuildRequest request, Offsets.Place place, long now) {
    RebuiltCache cache = request == null ? null : caches.get(request.cache());
    if (request == null
        || cache == null
        || !cache.config.keys().accepts(request.key())
        || request.deadline() < now - FORGOTTEN_MS) {
      unusable.increment();
      place.finish();
      return;
    }
    newestRequestAt = request.at();
    Job job = Job.of(request, cache, place);
    if (request.deadline() < now || held.test(job)) {
      answers.shed(job, held.test(job) ? HELD : "the request came after its deadline");
      return;
    }
    Futures.detach(
        cache
            .store
            .look(request.key(), job.due())
            .whenComplete(
                (claim, error) -> {
                  if (claim instanceof Claim.Vacant) {
                    enqueue(job);
                  } else {
                    answers.declined(job, claim, error, now);
                  }
                }));
  }

  private void enqueue(Job job) {
    Job replaced = job.place().isRevoked() ? null : backlog.add(job, System.currentTimeMillis());
    if (replaced != null) {
      replaced.place().finish();
    }
  }

  @Override
  protected Map<TopicPartition, OffsetAndMetadata> finished() {
    return offsets.finished();
  }

  @Override
  protected void forget(Collection<TopicPartition> partitions) {
    offsets.forget(partitions);
    backlog.removeIf(job -> job.place().isRevoked());
  }

  @Override
  public void leave() {
    dispatcher.stop();
    super.leave();
  }

  @Override
  public void drain() {
    dispatcher.drain(origin.timeout().compareTo(MAX_DRAIN) < 0 ? origin.timeout() : MAX_DRAIN);
  }

  public WorkerStatus.OriginStatus status() {
    return new WorkerStatus.OriginStatus(
        origin.name(), slots.held(), backlog.size(), breakers.isOpen());
  }
}
