package dev.keepwarm.worker;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.BulkLoader;
import dev.keepwarm.Codec;
import dev.keepwarm.KeepwarmException;
import dev.keepwarm.Loader;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.ValueRules;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.node.Node;
import dev.keepwarm.worker.origin.Origin;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * A worker inside your own program, which lets it load values with your own code.
 *
 * <pre>{@code
 * try (Worker worker = Worker.builder()
 *     .config(Path.of("keepwarm.yaml"))
 *     .loader("product", Codec.json(Product.class), database::findProduct)
 *     .start()) {
 *   worker.awaitTermination();
 * }
 * }</pre>
 */
public final class Worker implements AutoCloseable {
  private final Node node;

  private Worker(Node node) {
    this.node = node;
  }

  public static Builder builder() {
    return new Builder();
  }

  /** Whether it has joined the fleet, and reaches Kafka and Redis. */
  public boolean isReady() {
    return node.obstacles().isEmpty();
  }

  /** Waits until it is ready, or throws a {@link KeepwarmException} that says why it is not. */
  public Worker awaitReady(Duration limit) throws InterruptedException {
    node.awaitReady(limit);
    return this;
  }

  /** Returns once it is closed. Throws a {@link KeepwarmException} if a part of it has died. */
  public void awaitTermination() throws InterruptedException {
    node.awaitTermination();
  }

  /** Completes once it is closed, and fails if a part of it has died. */
  public CompletionStage<Void> termination() {
    return node.termination();
  }

  /** The port of {@code /healthz}, {@code /readyz} and {@code /metrics}; -1 if it is disabled. */
  public int adminPort() {
    return node.adminPort();
  }

  /** The gateway's port; -1 if it has none. */
  public int gatewayPort() {
    return node.gatewayPort();
  }

  /**
   * Hands its partitions and its feeds to the other workers, and gives running loads up to 15 s to
   * land.
   */
  @Override
  public void close() {
    node.close();
  }

  /** The configuration, and the loaders of the caches whose origin is {@code java}. */
  public static final class Builder {
    private @Nullable WorkerConfig config;
    private @Nullable MeterRegistry meters;
    private final Map<String, JavaLoader> loaders = new HashMap<>();

    private Builder() {}

    /** Reads a YAML file, or throws a {@link ConfigException}. */
    public Builder config(Path file) {
      config = WorkerConfig.read(file, System.getenv());
      return this;
    }

    /** Reads YAML text, or throws a {@link ConfigException}. */
    public Builder configText(String yaml) {
      config = WorkerConfig.parse(yaml, System.getenv());
      return this;
    }

    public <V> Builder loader(String cache, Codec<V> codec, Loader<? extends V> loader) {
      loaders
          .computeIfAbsent(cache, JavaLoader::new)
          .loader(codec, requireNonNull(loader, "loader"));
      return this;
    }

    /** A loader that is given up to {@code batchSize} keys at once. */
    public <V> Builder bulkLoader(String cache, Codec<V> codec, BulkLoader<? extends V> loader) {
      loaders
          .computeIfAbsent(cache, JavaLoader::new)
          .bulkLoader(codec, requireNonNull(loader, "loader"));
      return this;
    }

    /**
     * As a reader's {@code ttlFrom}, for the values of the cache's loader: {@code ttlFrom("token",
     * (String key, Token token) -> token.life())}.
     */
    public <V> Builder ttlFrom(
        String cache, BiFunction<String, V, @Nullable Duration> ttlOfKeyAndValue) {
      loaders
          .computeIfAbsent(cache, JavaLoader::new)
          .ttlFrom(requireNonNull(ttlOfKeyAndValue, "ttlFrom"));
      return this;
    }

    /** As a reader's {@code tagsFrom}, for the values of the cache's loader. */
    public <V> Builder tagsFrom(
        String cache,
        BiFunction<String, V, ? extends @Nullable Collection<String>> tagsOfKeyAndValue) {
      loaders
          .computeIfAbsent(cache, JavaLoader::new)
          .tagsFrom(requireNonNull(tagsOfKeyAndValue, "tagsFrom"));
      return this;
    }

    /** Records the worker's metrics in your registry too. */
    public Builder meterRegistry(MeterRegistry registry) {
      meters = requireNonNull(registry, "registry");
      return this;
    }

    /** Starts it. If Kafka, Redis or an origin is down, it keeps trying in the background. */
    public Worker start() {
      if (config == null) {
        throw new IllegalStateException("the configuration is not set: call config(...)");
      }
      Map<String, ValueRules> rules = new HashMap<>();
      Map<String, Origin.Fetcher> fetchers = new HashMap<>();
      loaders.forEach(
          (cache, loader) -> {
            fetchers.put(cache, loader.fetcher());
            rules.put(cache, loader.rules());
          });
      return new Worker(Node.start(config.with(rules), fetchers, meters, Clock.SYSTEM));
    }
  }
}
