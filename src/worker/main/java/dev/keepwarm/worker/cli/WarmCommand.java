package dev.keepwarm.worker.cli;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.kafka.Pauses;
import dev.keepwarm.worker.planner.StoredKeys;
import dev.keepwarm.worker.records.Control;
import dev.keepwarm.worker.records.Outcome;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "warm",
    description = "Have the fleet load keys that are missing, within the origin's limits.")
final class WarmCommand extends ConfigCommand {
  @Parameters(index = "0", paramLabel = "CACHE")
  private String name = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "KEYS",
      description = "A file with one key on each line. Default: standard input.")
  private @Nullable Path file;

  @Option(
      names = "--in-demand",
      description = "Instead, the keys that the planner knows to be in demand, hottest first.")
  private boolean inDemand;

  @Override
  protected int run(WorkerConfig config) {
    CacheConfig cache = config.cache(name);
    if (inDemand && file != null) {
      throw new IllegalArgumentException("give either a file or --in-demand");
    }
    Map<String, Double> rates = new LinkedHashMap<>();
    if (!inDemand) {
      KeyFile.read(requireNonNullElse(file, Path.of("-")), cache.keys())
          .forEach(key -> rates.put(key, 0.0));
    }
    try (Servers servers = new Servers(config)) {
      if (Groups.owners(servers.admin(), config.rebuilderGroup(cache.origin())).keySet().stream()
          .noneMatch(
              partition ->
                  partition
                      .topic()
                      .equals(config.namespace().rebuildRequests(cache.origin().name())))) {
        throw new KeepwarmException("no worker is serving origin " + cache.origin().name(), null);
      }
      if (cache.isObserved()
          || Control.covers(Pauses.read(servers.kafka, config.namespace()), cache)) {
        throw new KeepwarmException(
            "cache " + name + (cache.isObserved() ? " is in observe mode" : " is paused"), null);
      }
      if (inDemand) {
        rates.putAll(
            StoredKeys.inDemand(
                servers.kafka, config.namespace(), cache, servers.clock().millis()));
      }
      return report(
          warm(new WarmUp(servers.kafka, config.namespace(), cache, servers.clock()), rates));
    }
  }

  private WarmUp.Summary warm(WarmUp warmUp, Map<String, Double> rates) {
    try (ProgressBar bar =
        new ProgressBarBuilder()
            .setTaskName(name)
            .setInitialMax(rates.size())
            .setStyle(ProgressBarStyle.ASCII)
            .setUpdateIntervalMillis(2_000)
            .build()) {
      return warmUp.run(rates, bar::step);
    }
  }

  private int report(WarmUp.Summary summary) {
    Function<Outcome, Integer> count = outcome -> summary.outcomes().getOrDefault(outcome, 0);
    out()
        .println(
            count.apply(Outcome.REBUILT)
                + " loaded, "
                + (count.apply(Outcome.FRESH) + count.apply(Outcome.RENEWED))
                + " already fresh, "
                + count.apply(Outcome.ABSENT)
                + " with no row, "
                + count.apply(Outcome.FAILED)
                + " failed");
    summary.errors().forEach((key, error) -> err().println(Text.quote(key) + ": " + error));
    return count.apply(Outcome.FAILED) == 0 ? 0 : 1;
  }
}
