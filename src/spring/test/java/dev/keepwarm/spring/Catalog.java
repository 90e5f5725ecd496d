package dev.keepwarm.spring;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.context.annotation.Lazy;
import org.springframework.scheduling.annotation.Async;

/** Cached methods of every kind, which count their calls. */
class Catalog {
  record Item(String id, long version) {}

  static final Queue<String> calls = new ConcurrentLinkedQueue<>();
  static final AtomicLong version = new AtomicLong();
  static volatile Runnable during = () -> {};

  @Autowired @Lazy Catalog self;

  private static Item load(String cache, Object id) {
    Item item = new Item(id.toString(), version.get());
    calls.add(cache + " " + id + " on " + Thread.currentThread().getName());
    during.run();
    return id.equals("none") ? null : item;
  }

  @Cacheable(cacheNames = "page", sync = true)
  public Map<String, List<Item>> page(String tenant, Locale locale, long id) {
    return Map.of(
        tenant, List.of(load("page", tenant + "/" + locale + "/" + id), self.part("shared")));
  }

  @Cacheable(cacheNames = "part", sync = true)
  public Item part(String id) {
    return load("part", id);
  }

  @Cacheable(cacheNames = "optional", sync = true)
  public Optional<Item> optional(String id) {
    return Optional.ofNullable(load("optional", id));
  }

  @Async
  @Cacheable(cacheNames = "future", sync = true)
  public CompletableFuture<List<Item>> future(String id) {
    return id.equals("bad")
        ? CompletableFuture.failedFuture(new IOException("checked"))
        : completedFuture(List.of(load("future", id)));
  }

  @Cacheable("plain-future")
  public CompletableFuture<Item> plainFuture(String id) {
    return CompletableFuture.supplyAsync(() -> load("plain-future", id));
  }

  @Cacheable(cacheNames = "plain", unless = "#result == null")
  public Item plain(String id) {
    return load("plain", id);
  }

  @CachePut(cacheNames = "plain", key = "#item.id")
  public Item save(Item item) {
    return item;
  }

  @CacheEvict({"plain", "part"})
  public void evict(String id) {}

  @CacheEvict(cacheNames = "plain", allEntries = true)
  public void evictAll() {}

  @Cacheable(cacheNames = "failing", sync = true)
  public Item failing(String id) throws IOException {
    throw new IOException(load("failing", id).id());
  }

  @Cacheable("mixed:types")
  public Item one(String id) {
    return load("mixed", id);
  }

  @Cacheable("mixed:types")
  public List<Item> all() {
    return List.of(load("mixed", "all"));
  }

  @Cacheable(cacheNames = "custom", key = "'sku-' + #item.id", sync = true)
  public Item custom(Item item) {
    return load("custom", item.id());
  }

  @Cacheable(cacheNames = "orphan", key = "#item.id")
  public Item orphan(Item item) {
    return item;
  }

  @Cacheable("fibonacci")
  public long fibonacci(int n) {
    calls.add("fibonacci");
    return n < 2 ? n : self.fibonacci(n - 1) + self.fibonacci(n - 2);
  }

  Catalog(CacheManager caches) {
    assertThat(caches.getCache("asked-for-early")).isNotNull();
  }

  @CacheEvict("plain")
  public Item change(String id) {
    version.incrementAndGet();
    return self.plain(id);
  }

  @Cacheable({"first", "second"})
  public CompletableFuture<Item> twice(String id) {
    return completedFuture(load("twice", id));
  }

  @Cacheable("reactive")
  public reactor.core.publisher.Flux<Item> reactive(String id) {
    return reactor.core.publisher.Flux.defer(
        () -> reactor.core.publisher.Flux.just(load("reactive", id)));
  }

  @Cacheable("unreadable")
  public Supplier<String> unreadable(String id) {
    return load("unreadable", id)::id;
  }
}
