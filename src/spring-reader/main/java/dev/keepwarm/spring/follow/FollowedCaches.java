package dev.keepwarm.spring.follow;

import dev.keepwarm.Keepwarm;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.feed.jdbc.FollowedDatabase;
import dev.keepwarm.internal.reader.ClientRuntime;
import dev.keepwarm.spring.calls.CachedMethod;
import dev.keepwarm.spring.properties.CacheSetup;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/** Decides which caches are followed, refuses what cannot be, and starts the feed for the first. */
public final class FollowedCaches {
  /** The name of the shelf that caches share once very many have been named at run time. */
  private static final String OTHERS = "other";

  private static final int MAX_NAMED_AT_RUN_TIME = 1_000;

  private final ConfigurableListableBeanFactory beans;
  private final KeepwarmProperties properties;
  private final Environment environment;
  private final DataSources sources;
  private final Supplier<Map<String, List<CachedMethod>>> methods;
  private final Set<String> namedAtRunTime = ConcurrentHashMap.newKeySet();
  private final OrmSessions sessions;
  private volatile @Nullable FollowedDatabase database;

  public FollowedCaches(
      ConfigurableListableBeanFactory beans,
      KeepwarmProperties properties,
      Environment environment,
      DataSources sources) {
    this.beans = beans;
    this.properties = properties;
    this.environment = environment;
    this.sources = sources;
    methods = SingletonSupplier.of(() -> CachedMethod.findAll(beans))::obtain;
    sessions = new OrmSessions(beans);
  }

  public OrmSessions sessions() {
    return sessions;
  }

  /** Null until some cache is followed. */
  public @Nullable FollowedDatabase database() {
    return database;
  }

  /** A method is about to read this cache, which a resolver may have chosen. */
  public void noteRead(String cache) {
    if (sources.isOn
        && !methods.get().containsKey(cache)
        && namedAtRunTime.size() < MAX_NAMED_AT_RUN_TIME) {
      namedAtRunTime.addAll(List.of(cache, OTHERS));
    }
  }

  public boolean isWanted(CacheSetup setup) {
    return sources.isOn
        && setup.follows(
            methods.get().containsKey(setup.springName())
                || namedAtRunTime.contains(setup.springName()));
  }

  /** The cache as it is to run. Its format may know of an {@code obstacle}. */
  public CacheDefinition apply(CacheSetup setup, CacheDefinition cache, @Nullable String obstacle) {
    Duration renewFor = setup.get(KeepwarmProperties.CacheSettings::renewFor);
    if (!isWanted(setup)) {
      if (setup.own(KeepwarmProperties.CacheSettings::renewFor) != null
          || (renewFor != null && !sources.isOn)) {
        throw new IllegalArgumentException("renew-for needs follow: auto");
      }
      return cache;
    }
    String why =
        obstacle != null
            ? obstacle
            : methods.get().getOrDefault(setup.springName(), List.of()).stream()
                .filter(reader -> isAsynchronous(reader.method()))
                .findFirst()
                .map(reader -> reader + " is asynchronous, so its statements run on other threads")
                .orElse(null);
    if (why != null) {
      throw new IllegalArgumentException(refusal(why));
    }
    if (renewFor != null && !setup.wantsRebuilds()) {
      throw new IllegalArgumentException(
          "renew-for needs rebuild: true, as a renewed value is audited by calling its method without a caller");
    }
    if (renewFor != null && cache.lifetime().perValue()) {
      throw new IllegalArgumentException("renew-for cannot be used with ttl-from");
    }
    return new CacheDefinition(
        cache.name(),
        cache.keys(),
        cache.settings().withIfGiven(Settings.READERS_RENEW_FOR, renewFor),
        cache.lifetime(),
        cache.host(),
        cache.values(),
        start());
  }

  public static String refusal(String why) {
    return "it cannot be followed, as "
        + why
        + ". Or set follow: off for this cache, and evict from it";
  }

  public static boolean isAsynchronous(Method method) {
    return CachedMethod.isReactive(method)
        || Future.class.isAssignableFrom(method.getReturnType())
        || CompletionStage.class.isAssignableFrom(method.getReturnType());
  }

  /** A misspelt name would leave the real cache with no invalidation at all. */
  public void requireKnownNames() {
    Set<String> known = new TreeSet<>(methods.get().keySet());
    Binder.get(environment)
        .bind("spring.cache.cache-names", Bindable.listOf(String.class))
        .ifBound(known::addAll);
    for (String name : CacheSetup.names(properties, known)) {
      if (!known.contains(name) && new CacheSetup(name, "", properties).follows(false)) {
        throw new IllegalArgumentException(
            "keepwarm.caches."
                + name
                + " has follow, but no @Cacheable method names that cache. Those that are named are "
                + known
                + ". List any other in spring.cache.cache-names");
      }
    }
  }

  private synchronized FollowedDatabase start() {
    FollowedDatabase started = database;
    if (started == null) {
      DataSource source = beans.getBeanProvider(DataSource.class).getIfUnique();
      if (source == null) {
        throw new IllegalArgumentException(
            "follow needs the application to have one DataSource bean, or one that is @Primary");
      }
      KeepwarmProperties.FeedSettings feed = properties.feed();
      started =
          beans
              .getBean(Keepwarm.class)
              .unwrap(ClientRuntime.class)
              .follow(
                  source,
                  new FollowedDatabase.Access(
                      environment.getProperty("spring.application.name", "application"),
                      source,
                      feed.url(),
                      feed.user(),
                      feed.password()));
      database = started;
      sources.start(started);
    }
    return started;
  }
}
