package dev.keepwarm.worker.registry;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.RedisConfig;
import dev.keepwarm.worker.config.Sections;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.origin.Origin;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.config.MeterFilter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;

/**
 * What a worker runs. A new configuration replaces only the runtimes whose settings differ, so the
 * others notice nothing. Any thread may ask; changes hold the monitor.
 */
public final class Registry implements AutoCloseable {
  private static final Duration CLOSE_TIMEOUT = ofSeconds(30);

  public final Runtimes<ServerRuntime> servers = new Runtimes<>(this);
  public final Runtimes<OriginRuntime> origins = new Runtimes<>(this);
  public final Runtimes<CacheRuntime> caches = new Runtimes<>(this);

  /** A cache's meters have its owner, and end with it. */
  public final MeterRegistry meters;

  private final Map<String, Origin.Fetcher> supplied;
  private final Clock clock;
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();

  /** A retired origin's loads get time to land, which holds up no change. */
  private final ExecutorService closers = Threads.onDemand("retire");

  private volatile WorkerConfig config;

  /** The one whose runtimes are being opened, and then the one in force. */
  private volatile WorkerConfig latest;

  private boolean connects;

  /**
   * It connects to nothing yet. Throws a {@link ConfigException} if a cache has no loader, or a
   * loader has no cache.
   */
  public Registry(
      WorkerConfig first, Map<String, Origin.Fetcher> supplied, MeterRegistry meters, Clock clock) {
    this.supplied = supplied;
    this.clock = clock;
    this.meters = meters;
    config = first;
    latest = first;
    for (String name : supplied.keySet()) {
      CacheConfig cache = first.caches().get(name);
      if (cache == null ? first.includes().patterns().isEmpty() : !cache.fetch().isCode()) {
        throw new ConfigException(
            "a loader was given for "
                + Text.quote(name)
                + ", which is not a cache with a java origin");
      }
    }
    if (first.isForTeams()) {
      meters.config().meterFilter(new OwnerLabel());
    }
    apply(first);
  }

  /** The configuration that is in force. */
  public WorkerConfig config() {
    return config;
  }

  /** Where the fleet keeps what belongs to no cache. Its clock is the fleet's. */
  public RedisBackend mainRedis() {
    return requireNonNull(servers.named(RedisConfig.MAIN)).redis();
  }

  /** Connects to every server, and from now on to each new one before it is used. */
  public synchronized void connect() {
    connects = true;
    connectTo(servers.all());
  }

  private static void connectTo(Collection<ServerRuntime> some) {
    some.stream()
        .map(server -> Threads.start("connect", server::redis))
        .toList()
        .forEach(thread -> Threads.join(thread, CLOSE_TIMEOUT));
  }

  /** The listener runs after each change, and must not block. */
  public void onChange(Runnable listener) {
    listeners.add(listener);
  }

  /**
   * Throws a {@link ConfigException} or the like if a part of a file could not be opened at all.
   */
  public void tryOut(Sections file) {
    file.servers().values().forEach(server -> server.connector().get().shutdown().run());
    Map<OriginConfig, List<CacheConfig>> used =
        new HashMap<>(file.caches().values().stream().collect(groupingBy(CacheConfig::origin)));
    file.origins().values().forEach(origin -> used.putIfAbsent(origin, List.of()));
    used.forEach(
        (origin, own) -> {
          try (Origin opened = Origin.open(origin, supplied, clock)) {
            own.forEach(opened::fetcher);
          }
        });
  }

  /** If it throws, nothing has changed. */
  public synchronized void apply(WorkerConfig next) {
    if (closers.isShutdown()) {
      return;
    }
    List<Running> opened = new ArrayList<>();
    Map<String, ServerRuntime> nextServers;
    Map<String, OriginRuntime> nextOrigins;
    Map<String, CacheRuntime> nextCaches;
    try {
      nextServers =
          renew(
              servers,
              next.contents().servers(),
              RedisConfig::stamp,
              opened,
              server ->
                  new ServerRuntime(
                      server,
                      next,
                      () -> server.connect(next.namespace(), clock, RedisLink.Logging.WARN)));
      nextOrigins =
          renew(
              origins,
              next.origins(),
              OriginConfig::stamp,
              opened,
              origin ->
                  new OriginRuntime(
                      origin, Origin.open(origin, supplied, clock), () -> mainRedis().scheduler()));
      nextCaches =
          renew(
              caches,
              next.caches(),
              CacheConfig::stamp,
              opened,
              cache ->
                  new CacheRuntime(
                      cache, requireNonNull(nextServers.get(cache.redis().name())), nextOrigins));
    } catch (RuntimeException e) {
      close(opened);
      throw e;
    }
    if (connects) {
      connectTo(nextServers.values().stream().filter(opened::contains).toList());
    }
    List<Running> gone = new ArrayList<>();
    gone.addAll(dropMeters(caches.notIn(nextCaches), "cache", CacheRuntime::name));
    gone.addAll(dropMeters(origins.notIn(nextOrigins), "origin", origin -> origin.config.name()));
    gone.addAll(dropMeters(servers.notIn(nextServers), "redis", ServerRuntime::name));
    latest = next;
    nextOrigins
        .values()
        .forEach(
            origin ->
                origin.countIn(
                    countingServers(origin.config, next).stream()
                        .map(name -> requireNonNull(nextServers.get(name)))
                        .toList()));
    nextServers.values().forEach(server -> server.update(next));
    servers.publish(nextServers);
    origins.publish(nextOrigins);
    caches.publish(nextCaches);
    config = next;
    listeners.forEach(listener -> Failures.reported("Taking on a configuration", listener).run());
    if (!gone.isEmpty()) {
      closers.execute(() -> close(gone));
    }
  }

  private static <C, R extends Running> Map<String, R> renew(
      Runtimes<R> current,
      Map<String, C> wanted,
      Function<C, String> stamp,
      List<Running> opened,
      Function<C, R> open) {
    Map<String, R> next = new LinkedHashMap<>();
    wanted.forEach(
        (name, settings) -> {
          R runtime = current.named(name);
          if (runtime == null || !runtime.has(stamp.apply(settings))) {
            runtime = open.apply(settings);
            opened.add(runtime);
          }
          next.put(name, runtime);
        });
    return next;
  }

  /**
   * The main Redis is first for an origin that any team may use, unless readers count in theirs.
   */
  private static SortedSet<String> countingServers(OriginConfig origin, WorkerConfig config) {
    SortedSet<String> names = new TreeSet<>();
    config.cachesOf(origin).forEach(cache -> names.add(cache.redis().name()));
    if (names.isEmpty() || (origin.team().isMain() && !origin.includeReaders())) {
      names.add(RedisConfig.MAIN);
    }
    return names;
  }

  private <R> List<R> dropMeters(List<R> gone, String label, Function<R, String> name) {
    Set<String> names = gone.stream().map(name).collect(toSet());
    if (!names.isEmpty()) {
      meters.getMeters().stream()
          .filter(
              meter ->
                  meter.getId().getName().startsWith("keepwarm.")
                      && names.contains(meter.getId().getTag(label)))
          .forEach(meters::remove);
    }
    return gone;
  }

  private static void close(List<? extends Running> some) {
    some.forEach(Running::closeParts);
    some.forEach(Running::close);
  }

  /**
   * Stops the work on every runtime, which still has its connections. Origins finish their loads
   * together.
   */
  public void stopParts() {
    caches.all().forEach(Running::closeParts);
    origins.all().stream()
        .map(origin -> Threads.start("close", origin::closeParts))
        .toList()
        .forEach(thread -> Threads.join(thread, CLOSE_TIMEOUT));
  }

  @Override
  public synchronized void close() {
    Threads.drain(closers, CLOSE_TIMEOUT);
    stopParts();
    close(List.copyOf(origins.all()));
    close(List.copyOf(servers.all()));
  }

  private final class OwnerLabel implements MeterFilter {
    @Override
    public Meter.Id map(Meter.Id id) {
      String name = id.getTag("cache");
      if (name == null) {
        return id;
      }
      CacheConfig cache = latest.caches().get(name);
      return id.withTag(
          Tag.of("owner", cache == null ? "" : requireNonNullElse(cache.team().owner(), "")));
    }
  }
}
