package dev.keepwarm.spring;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.Keepwarm;
import dev.keepwarm.Loader;
import dev.keepwarm.WarmCacheMetrics;
import io.micrometer.core.instrument.MeterRegistry;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.target.AbstractLazyCreationTargetSource;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheInterceptor;
import tools.jackson.databind.json.JsonMapper;

/** Makes each cache when it is first named, and says at start-up what each will not get. */
public final class KeepwarmCacheManager implements CacheManager, SmartInitializingSingleton {
  private static final Logger log = LoggerFactory.getLogger(KeepwarmCacheManager.class);

  private final Keepwarm keepwarm;
  private final KeepwarmProperties properties;
  private final ConfigurableListableBeanFactory beans;
  private final Supplier<JsonMapper> mapper;
  private final Map<String, KeepwarmCache> caches = new ConcurrentHashMap<>();
  private final List<MeterRegistry> registries = new ArrayList<>();
  private @Nullable Map<String, List<CachedMethod>> methods;
  private volatile boolean started;

  KeepwarmCacheManager(
      Keepwarm keepwarm,
      KeepwarmProperties properties,
      ConfigurableListableBeanFactory beans,
      Supplier<JsonMapper> mapper) {
    this.keepwarm = keepwarm;
    this.properties = properties;
    this.beans = beans;
    this.mapper = mapper;
  }

  @Override
  public Cache getCache(String name) {
    KeepwarmCache cache = caches.get(name);
    if (cache != null
        || started
        || beans.getBeanNamesForType(KeepwarmLoader.class, true, false).length == 0) {
      return cache == null ? create(name) : cache;
    }
    // Making the cache makes the loader beans, which may need the bean that is asking.
    return (Cache)
        ProxyFactory.getProxy(
            Cache.class,
            new AbstractLazyCreationTargetSource() {
              @Override
              protected Object createObject() {
                return create(name);
              }
            });
  }

  @Override
  public Collection<String> getCacheNames() {
    return new TreeSet<>(caches.keySet());
  }

  @Override
  public void afterSingletonsInstantiated() {
    started = true;
    Stream.of(methods().keySet(), properties.caches().keySet(), loaderBeans().keySet())
        .flatMap(Set::stream)
        .forEach(this::getCache);
    if (beans.getBeanProvider(CacheInterceptor.class).stream()
        .noneMatch(MethodAwareInterceptor.class::isInstance)) {
      log.warn("No @Cacheable method is kept warm: add @EnableCaching, in its default proxy mode");
    }
    List<String> unsynchronized =
        methods().values().stream()
            .flatMap(List::stream)
            .filter(method -> !method.operation().isSync())
            .map(CachedMethod::toString)
            .distinct()
            .toList();
    if (!unsynchronized.isEmpty()) {
      log.info(
          "Without sync = true these methods get less: {}. Their misses share one call too, but if it throws, times out or is not cached, every waiting caller runs the method itself. A reactive method's misses are not shared, nor fenced against evictions",
          String.join(", ", unsynchronized));
    }
  }

  private synchronized Map<String, List<CachedMethod>> methods() {
    if (methods == null) {
      methods = CachedMethod.findAll(beans);
    }
    return methods;
  }

  private Map<String, KeepwarmLoader> loaderBeans() {
    return beans.getBeanProvider(KeepwarmLoader.class).stream()
        .collect(
            toMap(
                KeepwarmLoader::cacheName,
                bean -> bean,
                (first, second) -> {
                  throw new IllegalStateException(
                      "cache " + first.cacheName() + " has two KeepwarmLoader beans");
                }));
  }

  private synchronized KeepwarmCache create(String name) {
    KeepwarmCache cache = caches.get(name);
    if (cache != null) {
      return cache;
    }
    List<CachedMethod> readers = methods().getOrDefault(name, List.of());
    List<Type> types =
        readers.stream()
            .map(reader -> CachedMethod.valueType(reader.method(), reader.beanType()))
            .distinct()
            .toList();
    Values values = new Values(mapper.get(), types.size() == 1 ? types.get(0) : Object.class);
    CacheSetup setup = new CacheSetup(name, properties);
    try {
      cache =
          new KeepwarmCache(
              new SharedCache(keepwarm, setup, values, rebuilder(setup, readers)),
              values.usualType());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("keepwarm.caches." + name + ": " + e.getMessage(), e);
    }
    caches.put(name, cache);
    registries.forEach(new WarmCacheMetrics(cache.cache.warm)::bindTo);
    return cache;
  }

  private @Nullable Loader<Object> rebuilder(CacheSetup setup, List<CachedMethod> readers) {
    String name = setup.springName();
    if (!requireNonNullElse(setup.get(KeepwarmProperties.CacheSettings::rebuild), true)) {
      log.info("Cache {} is not rebuilt: its rebuild property is false", name);
      return null;
    }
    KeepwarmLoader bean = loaderBeans().get(name);
    if (bean != null) {
      return Rebuild.byBean(bean);
    }
    CacheInterceptor interceptor = beans.getBeanProvider(CacheInterceptor.class).getIfUnique();
    String obstacle =
        !(interceptor instanceof MethodAwareInterceptor) || readers.isEmpty()
            ? "no @Cacheable method reads it"
            : readers.size() > 1
                ? "a key could belong to any of " + readers
                : readers.get(0).obstacle(interceptor.getKeyGenerator());
    if (obstacle == null) {
      return Rebuild.byMethod(name, readers.get(0), beans);
    }
    log.warn(
        "Cache {} cannot be rebuilt: {}. It still has the lock. To keep it warm, register a KeepwarmLoader bean",
        name,
        obstacle);
    return null;
  }

  synchronized void bindTo(MeterRegistry registry) {
    registries.add(registry);
    caches.values().forEach(cache -> new WarmCacheMetrics(cache.cache.warm).bindTo(registry));
  }

  List<SharedCache> all() {
    return caches.values().stream().map(cache -> cache.cache).toList();
  }
}
