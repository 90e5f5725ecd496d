package dev.keepwarm.spring.actuator;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.model.Settings;
import dev.keepwarm.spring.calls.CachedMethod;
import dev.keepwarm.spring.follow.FollowedCaches;
import dev.keepwarm.spring.guard.CallInterceptor;
import dev.keepwarm.spring.guard.GuardedCache;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.json.JsonCacheManager;
import dev.keepwarm.spring.rebuild.Rebuilders;
import dev.keepwarm.spring.stock.StockManagers;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.AbstractCacheResolver;
import org.springframework.cache.interceptor.SimpleCacheResolver;
import org.springframework.util.ClassUtils;

/** What each cached method gets. Asking sets its cache up. */
public final class Coverage {
  /**
   * One method's use of one cache.
   *
   * @param lock null if it cannot be known before a call
   * @param why the reasons for what it does not get
   * @param follow null unless its cache is followed
   */
  public record Entry(
      String method,
      String cache,
      @Nullable Boolean lock,
      boolean rebuild,
      boolean nearCache,
      List<String> why,
      @Nullable Followed follow) {
    Entry(String method, String cache, @Nullable Boolean lock, String why) {
      this(method, cache, lock, false, false, List.of(why), null);
    }
  }

  private final BeanFactory beans;
  private final Rebuilders rebuilders;
  private final StockManagers stock;

  public Coverage(BeanFactory beans, Rebuilders rebuilders, StockManagers stock) {
    this.beans = beans;
    this.rebuilders = rebuilders;
    this.stock = stock;
  }

  public List<Entry> entries() {
    List<Entry> entries = new ArrayList<>();
    rebuilders
        .methods()
        .forEach((cache, readers) -> readers.forEach(method -> entries.add(entry(cache, method))));
    return entries;
  }

  /** Sets up the caches that no method reads. */
  public void attachOthers() {
    rebuilders.cacheNames().stream()
        .filter(name -> rebuilders.readers(name).isEmpty())
        .forEach(name -> shelves(managerOf(""), name));
  }

  private Entry entry(String cache, CachedMethod method) {
    CacheManager manager = managerOf(method.operation().getCacheManager());
    List<Shelf> shelves = shelves(manager, cache);
    CallInterceptor interceptor = CallInterceptor.in(beans);
    boolean isChosenPerCall =
        shelves == null
            || !method.operation().getCacheResolver().isEmpty()
            || (method.operation().getCacheManager().isEmpty()
                && interceptor != null
                && interceptor.getCacheResolver() != null
                && !(interceptor.getCacheResolver() instanceof SimpleCacheResolver));
    if (shelves == null || isChosenPerCall) {
      return new Entry(
          method.toString(),
          cache,
          null,
          "its cache is chosen at each call, so what it gets is not known");
    }
    String noLock =
        shelves.isEmpty()
            ? whyNotGuarded(manager)
            : Modifier.isPrivate(method.method().getModifiers())
                    || Modifier.isFinal(method.method().getModifiers())
                ? "it is private or final, so Spring does not cache it"
                : interceptor == null
                    ? "the application does not have @EnableCaching in its default proxy mode"
                    : null;
    if (noLock != null) {
      return new Entry(method.toString(), cache, false, "no lock: " + noLock);
    }
    String unstored =
        shelves.get(0).unstored.get(CachedMethod.valueType(method.method(), method.beanType()));
    if (unstored != null) {
      return new Entry(
          method.toString(),
          cache,
          true,
          "not cached: its latest value was not stored, as " + unstored + ". See verify-values");
    }
    List<String> why =
        shelves.stream()
            .flatMap(shelf -> Stream.ofNullable(shelf.rebuilder.obstacle(method)))
            .distinct()
            .map(reason -> "no rebuild: " + reason)
            .toList();
    return new Entry(
        method.toString(),
        cache,
        true,
        why.isEmpty(),
        shelves.get(0).definition.get(Settings.NEAR_CACHE) > 0,
        why,
        Followed.of(
            method, shelves, why.isEmpty(), beans.getBean(FollowedCaches.class).database()));
  }

  private String whyNotGuarded(@Nullable CacheManager manager) {
    String obstacle =
        manager == null
            ? "the application has no CacheManager; add @EnableCaching"
            : stock.obstacleOf(manager);
    return obstacle != null
        ? obstacle
        : "its cache, from a "
            + ClassUtils.getUserClass(requireNonNull(manager)).getSimpleName()
            + ", is not one of a RedisCacheManager bean";
  }

  private @Nullable CacheManager managerOf(String name) {
    CallInterceptor interceptor = CallInterceptor.in(beans);
    if (!name.isEmpty()) {
      return beans.containsBean(name) && beans.getBean(name) instanceof CacheManager named
          ? named
          : null;
    }
    return interceptor != null
            && interceptor.getCacheResolver() instanceof AbstractCacheResolver resolver
        ? resolver.getCacheManager()
        : beans.getBeanProvider(CacheManager.class).getIfUnique();
  }

  /** Null if the manager has no answer without a caller. */
  private @Nullable List<Shelf> shelves(@Nullable CacheManager manager, String name) {
    if (manager == null
        || !(stock.guardsAny()
            || beans.getBeanProvider(JsonCacheManager.class).getIfAvailable() != null)) {
      return List.of();
    }
    Cache cache;
    try {
      cache = manager.getCache(name);
    } catch (RuntimeException needsACaller) {
      return null;
    }
    return cache == null ? List.of() : GuardedCache.shelvesOf(name, cache);
  }
}
