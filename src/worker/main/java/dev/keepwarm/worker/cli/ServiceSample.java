package dev.keepwarm.worker.cli;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.guard.Form;
import java.util.List;

/** Some of a cache's keys whose values the service wrote, and the forms of those values. */
record ServiceSample(List<String> keys, List<Form> forms) {
  private static final int MAX_PAGES = 2_000;

  /** The fleet may have written most of the values that a scan finds. */
  private static final int CANDIDATES_PER_KEY = 10;

  static ServiceSample of(WorkerConfig config, CacheConfig cache, RedisBackend redis, int count) {
    WorkerConfig onItsRedis = config.on(cache.redis());
    String prefix = cache.keys().prefix();
    List<String> keys =
        Futures.join(
                redis
                    .cache(cache.definition())
                    .someKeys(
                        key -> onItsRedis.owns(cache, prefix + key),
                        CANDIDATES_PER_KEY * count,
                        MAX_PAGES))
            .stream()
            .filter(
                key ->
                    Futures.join(redis.authors().peek(prefix + key, Authors.Reading.NONE))
                        .isServices())
            .limit(count)
            .toList();
    return new ServiceSample(
        keys,
        keys.stream()
            .map(
                key ->
                    Futures.join(
                        redis.authors().peek(prefix + key, Authors.Reading.SERVICES_VALUE)))
            .filter(Authors.Held::isServices)
            .map(Form::of)
            .toList());
  }
}
