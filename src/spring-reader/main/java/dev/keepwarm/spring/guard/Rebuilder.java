package dev.keepwarm.spring.guard;

import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.spring.calls.CachedMethod;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Computes a shelf's values with no caller. */
public interface Rebuilder {
  /** False if it computes none. */
  default boolean isOn() {
    return true;
  }

  /** Why this method's values are not rebuilt; null if they are. */
  @Nullable String obstacle(CachedMethod method);

  /**
   * Copies a call before its method can change the arguments. The result is to be given the value
   * that it stores, and returns what is to follow the write.
   */
  default Function<Stored, Runnable> record(KeyAccess access, Invocation call) {
    return value -> () -> {};
  }

  /** Throws a {@link VetoException} if there is nothing that may be stored. */
  Stored rebuild(KeyAccess access) throws Exception;

  /** Whether {@link #rebuildAll} can make fewer calls than it has keys. */
  default boolean takesBatches() {
    return false;
  }

  /** By key. One that has nothing that may be stored is left out. */
  default Map<String, Stored> rebuildAll(List<KeyAccess> keys) throws Exception {
    throw new UnsupportedOperationException("it takes no batches");
  }

  /** One that only says why there are no rebuilds. */
  record Off(String reason) implements Rebuilder {
    @Override
    public boolean isOn() {
      return false;
    }

    @Override
    public String obstacle(CachedMethod method) {
      return reason;
    }

    @Override
    public Stored rebuild(KeyAccess access) {
      throw new VetoException(reason);
    }
  }
}
