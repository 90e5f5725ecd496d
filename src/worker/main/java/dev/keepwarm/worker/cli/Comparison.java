package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Gzip;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.guard.Difference;
import dev.keepwarm.worker.guard.Form;
import dev.keepwarm.worker.origin.Origin;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One key as Redis holds it and as a worker would load it. Making one writes nothing.
 *
 * @param held null if Redis has no value
 * @param own whether the fleet wrote that
 * @param loaded null for "no such row"
 */
record Comparison(
    CacheConfig cache, byte @Nullable [] held, boolean own, @Nullable LoadedValue loaded) {
  static Comparison of(CacheConfig cache, String key, RedisBackend redis, Origin.Fetcher fetcher)
      throws Exception {
    String name = cache.keys().prefix() + key;
    CompletableFuture<Authors.Held> author = redis.authors().peek(name, Authors.Reading.NONE);
    byte[] held = Futures.join(redis.link().call(commands -> commands.get(name.getBytes(UTF_8))));
    LoadedValue loaded =
        CheckCommand.within(
                cache.origin().timeout(),
                () -> fetcher.storing(cache.compression()).loadAlone(List.of(key)))
            .get(key);
    cache.definition().check(key, loaded);
    return new Comparison(cache, held, Futures.join(author).own(), loaded);
  }

  private byte[] plain(byte[] stored) {
    try {
      return cache.compression() == CacheConfig.Compression.GZIP ? Gzip.expand(stored) : stored;
    } catch (IOException e) {
      return stored;
    }
  }

  byte[] plainHeld() {
    return plain(requireNonNull(held));
  }

  byte[] plainLoaded() {
    return plain(requireNonNull(loaded).bytes());
  }

  Form heldForm() {
    return Form.of(requireNonNull(held));
  }

  Form loadedForm() {
    return Form.of(requireNonNull(loaded).bytes());
  }

  /** What would make a worker leave the key to expire. */
  List<Difference> inForm(List<Form> othersHeld) {
    return Difference.between(heldForm(), loadedForm(), othersHeld);
  }

  /** Whether a worker would keep its own answer out, for these differences in form. */
  boolean isRefusedFor(List<Difference> inForm) {
    return !inForm.isEmpty() && !own && cache.get(WorkerSettings.FORM_CHECK);
  }

  boolean isIdentical() {
    return held != null
        && loaded != null
        && Arrays.equals(plainHeld(), plainLoaded())
        && heldForm().gzip() == loadedForm().gzip();
  }

  /** Whether both are in one format that only their own language can decode. */
  boolean isOpaque() {
    return heldForm().format().isOpaque() && inForm(List.of()).isEmpty();
  }

  JsonDifference inData(Set<String> ignored) {
    return new JsonDifference(plainHeld(), plainLoaded(), ignored);
  }
}
