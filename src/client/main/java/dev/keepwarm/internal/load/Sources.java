package dev.keepwarm.internal.load;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.BulkLoader;
import dev.keepwarm.Loader;
import dev.keepwarm.internal.model.LoadedValue;
import java.util.HashMap;
import java.util.Map;

/** Turns the user's loaders and codec into sources of values. */
public final class Sources {
  private Sources() {}

  public static <V> Source of(Loader<? extends V> loader, ValueEncoder<V> encoder) {
    return keys -> {
      Map<String, LoadedValue> values = new HashMap<>();
      for (String key : keys) {
        V value = loader.load(key);
        if (value != null) {
          values.put(key, encoder.encode(key, value));
        }
      }
      return values;
    };
  }

  public static <V> Source ofBulk(BulkLoader<? extends V> loader, ValueEncoder<V> encoder) {
    return keys -> {
      Map<String, ? extends V> loaded =
          requireNonNull(loader.loadAll(keys), "the bulk loader returned null instead of a map");
      Loader<V> lookup = loaded::get;
      return of(lookup, encoder).load(keys);
    };
  }
}
