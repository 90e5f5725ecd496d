package dev.keepwarm.worker.cli;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.status.Explanation;
import dev.keepwarm.worker.status.Table;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "explain", description = "Say why a key is or is not warm.")
final class ExplainCommand extends ConfigCommand {
  @Parameters(index = "0", paramLabel = "CACHE")
  private String cache = "";

  @Parameters(index = "1", paramLabel = "KEY", description = "Without the cache's prefix.")
  private String key = "";

  @Option(names = "--json", description = "Print JSON.")
  private boolean json;

  @Override
  protected int run(WorkerConfig config) {
    var unused = Explanation.check(config.cache(cache), key);
    Explanation why;
    try (Servers servers = new Servers(config)) {
      why =
          Explanation.of(
              config,
              new KeyId(cache, key),
              servers.kafka,
              servers.admin(),
              servers.redis(config.cache(cache).redis()),
              servers.redis());
    }
    if (json) {
      out().println(Json.MAPPER.valueToTree(why).toPrettyString());
      return 0;
    }
    out().println(cache + " " + Text.quote(key) + " is " + why.verdict());
    Optional.ofNullable(why.hint()).ifPresent(hint -> line("hint", hint));
    line(
        "TTL left",
        why.absent()
            ? "none: \"no such row\" is cached"
            : why.ttlMs() == -2
                ? "none: Redis has no value"
                : why.ttlMs() == -1
                    ? "no expiry"
                    : why.ttlMs() <= why.staleWindowMs()
                        ? "none: it is stale, and leaves Redis in " + Text.ofMillis(why.ttlMs())
                        : Text.ofMillis(why.ttlMs() - why.staleWindowMs()));
    line("lock", why.locked() ? "held: a load is running" : "free");
    line(
        "rate",
        Table.decimal(why.rate(), 3)
            + " reads/s, or "
            + Table.decimal(why.readsPerTtl(), 2)
            + " per TTL");
    line(
        "in demand",
        (why.inDemand() ? "yes" : "no") + " (minReadsPerTtl is " + why.minReadsPerTtl() + ")");
    line("owner", requireNonNullElse(why.owner(), "nobody") + ", partition " + why.partition());
    line(
        "next timer",
        why.nextTimerAt() == null
            ? "none"
            : why.nextTimer() + " in " + Text.ofMillis(Math.max(0, why.nextTimerAt() - why.at())));
    line("last outcome", why.lastOutcome() == null ? "none" : why.lastOutcome().label());
    line("last error", why.lastError() == null ? "none" : why.lastError());
    Optional.ofNullable(why.follow())
        .ifPresent(follow -> follow.lines().forEach(each -> line("reads", each)));
    return 0;
  }

  private void line(String name, String value) {
    out().printf("  %-13s %s%n", name, value);
  }
}
