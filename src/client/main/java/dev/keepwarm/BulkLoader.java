package dev.keepwarm;

import java.util.List;
import java.util.Map;

/** Computes several keys' values in one call to their origin. */
@FunctionalInterface
public interface BulkLoader<V> {

  /** The values by key. A key left out has no row; a key that was not asked for is ignored. */
  Map<String, ? extends V> loadAll(List<String> keys) throws Exception;
}
