package dev.keepwarm.internal.reader;

import dev.keepwarm.BulkLoader;
import dev.keepwarm.Codec;
import dev.keepwarm.Loader;
import dev.keepwarm.core.load.ValueEncoder;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The user's code behind one cache.
 *
 * @param executor where loaders run; one that runs a task in place leaves them on the cache's
 *     threads
 * @param areAlike whether two encodings are of the same value
 */
public record Loaders<V>(
    Codec<V> codec,
    ValueEncoder<V> encoder,
    @Nullable Loader<? extends V> loader,
    @Nullable BulkLoader<? extends V> bulkLoader,
    Executor executor,
    BiPredicate<byte[], byte[]> areAlike) {
  public Loaders(
      Codec<V> codec,
      ValueEncoder<V> encoder,
      @Nullable Loader<? extends V> loader,
      @Nullable BulkLoader<? extends V> bulkLoader,
      Executor executor) {
    this(codec, encoder, loader, bulkLoader, executor, Arrays::equals);
  }
}
