package dev.keepwarm.spring.rebuild;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Threads;
import dev.keepwarm.spring.KeepwarmLoader;
import dev.keepwarm.spring.calls.CachedMethod;
import dev.keepwarm.spring.calls.CallContexts;
import dev.keepwarm.spring.guard.CallInterceptor;
import dev.keepwarm.spring.guard.KeyAccess;
import dev.keepwarm.spring.guard.Rebuilder;
import dev.keepwarm.spring.guard.Rehearsal;
import dev.keepwarm.spring.guard.Stored;
import dev.keepwarm.spring.properties.CacheSetup;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.cache.Cache;
import org.springframework.util.function.SingletonSupplier;

/** Finds how each cache can be rebuilt without a caller, and says why if it cannot. */
public final class Rebuilders {
  private static final Logger log = LoggerFactory.getLogger(Rebuilders.class);

  private final ConfigurableListableBeanFactory factory;
  private final KeepwarmProperties properties;
  private final Beans beans;
  private final CallStore store;
  private final ThreadPoolExecutor samples = Threads.pool("repeat", 2, 64);
  private final Supplier<Map<String, List<CachedMethod>>> methods;
  private final Supplier<CallContexts> contexts;

  public Rebuilders(ConfigurableListableBeanFactory factory, KeepwarmProperties properties) {
    this.factory = factory;
    this.properties = properties;
    beans = new Beans(factory);
    // A call that is not sampled is tested by its first rebuild.
    samples.setRejectedExecutionHandler(new ThreadPoolExecutor.DiscardPolicy());
    String secret = properties.callSecret();
    store = new CallStore(properties.namespace() + " " + requireNonNullElse(secret, ""));
    methods = SingletonSupplier.of(() -> CachedMethod.findAll(factory))::obtain;
    contexts = SingletonSupplier.of(() -> new CallContexts(factory))::obtain;
  }

  /** The methods that read each cache. */
  public Map<String, List<CachedMethod>> methods() {
    return methods.get();
  }

  public List<CachedMethod> readers(String cache) {
    return methods().getOrDefault(cache, List.of());
  }

  /** Every cache that the application names in its code or its properties. */
  public Set<String> cacheNames() {
    return CacheSetup.names(
        properties,
        Stream.concat(methods().keySet().stream(), loaderBeans().keySet().stream())
            .collect(toSet()));
  }

  private Map<String, KeepwarmLoader> loaderBeans() {
    return factory.getBeanProvider(KeepwarmLoader.class).stream()
        .collect(
            toMap(
                KeepwarmLoader::cacheName,
                bean -> bean,
                (first, second) -> {
                  throw new IllegalStateException(
                      "cache " + first.cacheName() + " has two KeepwarmLoader beans");
                }));
  }

  /** For the keys under a cache's usual prefix. Its format may know of an {@code obstacle}. */
  public Rebuilder of(CacheSetup setup, Cache cache, @Nullable String obstacle) {
    KeepwarmLoader bean = loaderBeans().get(setup.springName());
    if (bean != null && !setup.wantsRebuilds()) {
      log.warn(
          "Cache {} has a KeepwarmLoader, which is not used until the cache has rebuild: true",
          setup.springName());
    }
    return bean == null || obstacle != null || !setup.wantsRebuilds()
        ? byCalls(setup, obstacle)
        : new ByLoader(bean, cache);
  }

  /** For keys under a prefix that comes from the caller. */
  public Rebuilder ofVaryingPrefix(CacheSetup setup, @Nullable String obstacle) {
    return byCalls(
        setup,
        obstacle == null && !hasContextBeans()
            ? "its prefix varies, and no ThreadLocalAccessor bean carries what it depends on"
            : obstacle);
  }

  public boolean hasContextBeans() {
    return !contexts.get().isEmpty();
  }

  private Rebuilder byCalls(CacheSetup setup, @Nullable String known) {
    if (!setup.wantsRebuilds()) {
      return new Rebuilder.Off("its cache does not have rebuild: true");
    }
    String name = setup.springName();
    List<CachedMethod> readers = readers(name);
    String obstacle =
        readers.isEmpty()
            ? "no @Cacheable method reads it. Those that are read are " + methods().keySet()
            : known != null
                ? known
                : CallInterceptor.in(factory) == null
                    ? "the application does not have @EnableCaching in its default proxy mode"
                    : null;
    if (obstacle != null) {
      log.warn("Cache {} cannot be rebuilt: {}", name, obstacle);
      return new Rebuilder.Off(obstacle);
    }
    for (CachedMethod reader : readers) {
      String own = RecordedCalls.fixedObstacle(reader);
      if (own == null) {
        log.info("Cache {} is rebuilt by calling {} without a caller", name, reader);
      } else {
        log.warn(
            "Cache {} cannot rebuild the values of {}: {}. To keep them warm, register a KeepwarmLoader bean",
            name,
            reader,
            own);
      }
    }
    return new RecordedCalls(
        readers,
        new RecordedCalls.Context(store, contexts.get(), beans, samples),
        requireNonNullElse(setup.get(KeepwarmProperties.CacheSettings::verifyRebuilds), true));
  }

  /** The loader may call the cached method: a thread that is loading a key does not read it. */
  private record ByLoader(KeepwarmLoader bean, Cache cache) implements Rebuilder {
    @Override
    public @Nullable String obstacle(CachedMethod method) {
      return null;
    }

    @Override
    public Stored rebuild(KeyAccess access) throws Exception {
      return Rehearsal.ofPut(access, cache, Beans.resultOf(() -> bean.loader().load(access.key())));
    }
  }
}
