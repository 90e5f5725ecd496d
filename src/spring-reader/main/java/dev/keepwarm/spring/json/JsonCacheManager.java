package dev.keepwarm.spring.json;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.Codec;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.load.ValueEncoder;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.HostRules;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.spring.calls.CachedMethod;
import dev.keepwarm.spring.connect.ApplicationRedis;
import dev.keepwarm.spring.guard.CallInterceptor;
import dev.keepwarm.spring.guard.Rebuilder;
import dev.keepwarm.spring.guard.Route;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.guard.Shelves;
import dev.keepwarm.spring.guard.Stored;
import dev.keepwarm.spring.guard.ValueExpressions;
import dev.keepwarm.spring.properties.CacheSetup;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import dev.keepwarm.spring.rebuild.Rebuilders;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.SimpleKeyGenerator;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.cache.CacheStatisticsCollector;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.util.function.SingletonSupplier;

/** The JSON preset's caches. */
public final class JsonCacheManager implements CacheManager {
  private static final Logger log = LoggerFactory.getLogger(JsonCacheManager.class);

  private final KeepwarmProperties properties;
  private final Shelves all;
  private final Rebuilders rebuilders;
  private final ConfigurableListableBeanFactory beans;
  private final Route route;
  private final Supplier<Mapper> mapper;
  private final Supplier<StockTtls> stockTtls;
  private final Map<String, JsonCache> caches = new ConcurrentHashMap<>();
  private final Map<String, JsonKeys> keys = new HashMap<>();

  public JsonCacheManager(
      KeepwarmProperties properties,
      ConfigurableListableBeanFactory beans,
      Environment environment) {
    this.properties = properties;
    this.beans = beans;
    all = beans.getBean(Shelves.class);
    rebuilders = beans.getBean(Rebuilders.class);
    ApplicationRedis redis = beans.getBean(ApplicationRedis.class);
    CacheStatisticsCollector statistics = CacheStatisticsCollector.create();
    route =
        new Route(
            RedisCacheWriter.nonLockingRedisCacheWriter(redis.factory())
                .withStatisticsCollector(statistics),
            statistics,
            redis.readsFromReplicas() ? Route.Kind.READS : Route.Kind.NOTHING);
    mapper = SingletonSupplier.of(() -> Mapper.of(beans))::obtain;
    stockTtls = SingletonSupplier.of(() -> new StockTtls(beans, environment))::obtain;
    Binder.get(environment)
        .bind("spring.cache.cache-names", Bindable.listOf(String.class))
        .ifBound(names -> names.forEach(this::getCache));
  }

  @Override
  public Cache getCache(String name) {
    JsonCache known = caches.get(name);
    return known != null
        ? known
        : caches.computeIfAbsent(
            name,
            unused -> {
              CacheSetup setup = new CacheSetup(name, "", properties);
              return new JsonCache(
                  name, route.writer(), cache -> setup.checked(() -> build(setup, cache)));
            });
  }

  @Override
  public Collection<String> getCacheNames() {
    return CacheSetup.names(
        properties,
        Stream.concat(caches.keySet().stream(), rebuilders.methods().keySet().stream())
            .collect(toSet()));
  }

  private JsonCache.Parts build(CacheSetup setup, JsonCache cache) {
    JsonKeys own = keysOf(setup);
    Duration ttl =
        Stream.<Supplier<@Nullable Duration>>of(
                () -> setup.own(KeepwarmProperties.CacheSettings::ttl),
                () -> stockTtls.get().of(setup.springName()),
                properties.defaults()::ttl,
                () -> stockTtls.get().usual())
            .flatMap(source -> Stream.ofNullable(source.get()))
            .findFirst()
            .orElse(CacheSetup.DEFAULT_TTL);
    CacheDefinition definition =
        setup.definition(own.prefix, SettingValues.DEFAULTS.with(Settings.TTL, ttl));
    Values values = valuesOf(setup, definition.get(Settings.MAX_VALUE_SIZE));
    ValueEncoder<Stored> encoder = new ValueExpressions(setup, Stored::usual).encoder(values);
    Rebuilder rebuilder = rebuilders.of(setup, cache, null);
    HostRules rules =
        new HostRules(
            false,
            !requireNonNullElse(setup.get(KeepwarmProperties.CacheSettings::shareValues), false),
            false,
            (key, value, life) -> life != -1 && values.isWellFormed(value) && own.mayBeOwn(key));
    Shelf shelf =
        new Shelf(
            all,
            setup,
            all.following.apply(setup, definition.with(encoder.rules()).within(rules), null),
            values,
            Stored::bytes,
            encoder,
            route,
            rebuilder);
    return new JsonCache.Parts(shelf, own, values);
  }

  /** Says which caches share their prefixes with other keys. */
  public void warnOfStrangers() {
    for (Shelf shelf : all.all()) {
      Futures.detach(
          shelf
              .warm
              .sampleStrangers()
              .thenAccept(
                  found ->
                      found.stream()
                          .findAny()
                          .ifPresent(
                              key ->
                                  log.warn(
                                      "Cache {} shares its prefix with keys that it has not written, such as {}. Clearing it keeps those that it can tell from its own. Set its key-prefix to be safe",
                                      shelf.setup.springName(),
                                      Text.quote(shelf.prefix() + key)))));
    }
  }

  private JsonKeys keysOf(CacheSetup setup) {
    String name = setup.springName();
    String given = setup.get(KeepwarmProperties.CacheSettings::keyPrefix);
    if (given == null && stockTtls.get().hasOwnPrefix(name)) {
      throw new IllegalArgumentException(
          "keepwarm.format: json would drop the prefix that is set for RedisCacheManager. Set a key-prefix in its place, or remove keepwarm.format");
    }
    CallInterceptor interceptor = CallInterceptor.in(beans);
    JsonKeys own =
        new JsonKeys(
            requireNonNullElse(given, KeyRules.defaultPrefix("{name}")).replace("{name}", name),
            rebuilders.readers(name),
            interceptor != null
                && interceptor.getKeyGenerator().getClass() == SimpleKeyGenerator.class);
    synchronized (keys) {
      keys.remove(name);
      keys.forEach(
          (cache, other) -> {
            if (other.prefix.equals(own.prefix)) {
              throw new IllegalArgumentException(
                  "cache "
                      + cache
                      + " has the same key-prefix, so each would read the other's values; put {name} in it");
            }
            own.keepApartFrom(other);
            other.keepApartFrom(own);
          });
      keys.put(name, own);
    }
    return own;
  }

  @SuppressWarnings("unchecked") // A codec bean is for the values of the cache that names it.
  private Values valuesOf(CacheSetup setup, int maxSize) {
    List<Type> types =
        rebuilders.readers(setup.springName()).stream()
            .map(reader -> CachedMethod.valueType(reader.method(), reader.beanType()))
            .distinct()
            .toList();
    String codec = setup.get(KeepwarmProperties.CacheSettings::codec);
    if (codec != null && !(beans.containsBean(codec) && beans.isTypeMatch(codec, Codec.class))) {
      throw new IllegalArgumentException("there is no Codec bean named " + Text.quote(codec));
    }
    return new Values(
        setup,
        mapper.get(),
        codec == null ? null : (Codec<Object>) beans.getBean(codec),
        types.size() == 1 ? types.get(0) : Object.class,
        maxSize);
  }
}
