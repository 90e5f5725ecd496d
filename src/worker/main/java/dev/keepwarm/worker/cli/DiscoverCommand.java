package dev.keepwarm.worker.cli;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.store.RedisClients;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.core.store.ServerInfo;
import dev.keepwarm.worker.discover.Discovery;
import dev.keepwarm.worker.discover.Proposal;
import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "discover",
    description =
        "Find the families of keys in a Redis, and print a configuration that observes them. It writes nothing, and prints no value.")
final class DiscoverCommand implements Callable<Integer> {
  private static final Duration TIMEOUT = ofSeconds(5);

  @Spec private @Nullable CommandSpec spec;

  @Option(
      names = "--redis",
      required = true,
      paramLabel = "URL",
      description =
          "Such as redis://localhost:6379/0, or any node of a Cluster. The password may be in REDIS_PASSWORD.")
  private String url = "";

  @Option(names = "--ca-file", paramLabel = "FILE", description = "The PEM file of a private CA.")
  private @Nullable Path caFile;

  @Option(
      names = "--watch",
      paramLabel = "DURATION",
      defaultValue = "6s",
      description = "For how long to watch which keys are read. Default: ${DEFAULT-VALUE}.")
  private Duration watch = Duration.ZERO;

  @Option(names = "--json", description = "Print only the families, as JSON.")
  private boolean json;

  @Override
  public Integer call() throws IOException {
    Limits.checkRange("--watch", watch, ofSeconds(2), ofHours(1));
    RedisURI address = RedisClients.parse(url.strip());
    String password = System.getenv().getOrDefault("REDIS_PASSWORD", "");
    RedisCredentials given =
        requireNonNull(address.getCredentialsProvider().resolveCredentials().block());
    if (!given.hasPassword() && !password.isEmpty()) {
      address.setCredentialsProvider(
          RedisCredentialsProvider.from(
              () -> RedisCredentials.just(given.getUsername(), password)));
    }
    boolean isCluster;
    try (RedisLink link = connect(address, false)) {
      isCluster =
          new ServerInfo(Futures.join(link.call(redis -> redis.info("cluster"))))
                  .number("cluster_enabled")
                  .orElse(0L)
              == 1;
    }
    try (RedisLink link = connect(address, isCluster)) {
      Discovery discovery = new Discovery(link, Clock.SYSTEM, watch);
      requireNonNull(spec)
          .commandLine()
          .getOut()
          .append(
              json
                  ? Json.MAPPER
                          .writerWithDefaultPrettyPrinter()
                          .writeValueAsString(discovery.findings())
                      + "\n"
                  : new Proposal(discovery, url.strip(), address, caFile).toString())
          .flush();
    }
    return 0;
  }

  private RedisLink connect(RedisURI address, boolean isCluster) {
    if (caFile != null && !(address.isSsl() && Files.isReadable(caFile))) {
      throw new IllegalArgumentException(
          "--ca-file needs a rediss:// URL, and a file that can be read");
    }
    SslOptions.Builder tls = SslOptions.builder();
    RedisLink link =
        new RedisLink(
            RedisClients.create(
                List.of(address),
                isCluster,
                (caFile == null ? tls : tls.trustManager(caFile.toFile())).build()),
            TIMEOUT,
            Clock.SYSTEM,
            RedisLink.Logging.QUIET);
    link.firstAttempt().join();
    return link;
  }
}
