package dev.keepwarm.worker.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.simulate.Advice;
import dev.keepwarm.worker.simulate.Simulation;
import dev.keepwarm.worker.simulate.Trace;
import dev.keepwarm.worker.status.Table;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "simulate",
    description =
        "Run the planner's policy over a trace, and compare it with cache-aside and with a lock.")
final class SimulateCommand implements Callable<Integer> {
  @Spec private @Nullable CommandSpec spec;

  @Option(
      names = "--trace",
      required = true,
      paramLabel = "FILE",
      description =
          "A time,key CSV, an access log or the output of redis-cli MONITOR; plain or gzipped.")
  private Path file = Path.of("");

  @Option(names = "--ttl", required = true, paramLabel = "DURATION", description = "Such as 300s.")
  private Duration ttl = Duration.ZERO;

  @Option(
      names = "--load",
      required = true,
      paramLabel = "DURATION",
      description = "How long one load takes, such as 500ms.")
  private Duration load = Duration.ZERO;

  @Option(names = "--jitter", paramLabel = "DURATION", description = "Default: a tenth of the TTL.")
  private @Nullable Duration jitter;

  @Option(
      names = "--time-unit",
      paramLabel = "s|ms|us|ns",
      description = "Of numeric times. Default: from the header or a Unix time's size, else ms.")
  private @Nullable String unit;

  @Option(
      names = "--key-pattern",
      paramLabel = "REGEX",
      description =
          "Keep only the paths or keys that hold a match. Its groups, if it has any, are the key.")
  private @Nullable Pattern keyPattern;

  @Option(
      names = "--batch",
      paramLabel = "N",
      description =
          "The workers load up to so many keys in one call, which takes as long as one load.")
  private @Nullable Integer batch;

  @Option(
      names = "--workers",
      paramLabel = "N",
      description =
          "With --batch: how many workers there are, as each gathers its own batches. Default: 1.")
  private @Nullable Integer workers;

  @Option(
      names = "--renew-for",
      paramLabel = "DURATION",
      description = "Add a row for renewal, which keeps a value for so long after its last read.")
  private @Nullable Duration renewFor;

  @Option(
      names = "--change-rate",
      paramLabel = "P",
      description = "With --renew-for: changes per key per TTL, such as 0.01.")
  private @Nullable Double changeRate;

  @Option(names = "--json", description = "Print JSON.")
  private boolean json;

  @Override
  public Integer call() {
    SettingValues settings =
        SettingValues.DEFAULTS.with(Settings.TTL, ttl).withIfGiven(Settings.JITTER, jitter);
    Lifetime lifetime = Lifetime.of(settings);
    if (batch == null && workers != null) {
      throw new IllegalArgumentException("--workers needs --batch");
    }
    int size =
        Limits.checkRange(
            "--batch", requireNonNullElse(batch, 1), 1, WorkerSettings.BATCH_SIZE.max(settings));
    int fleet =
        Limits.checkRange(
            "--workers",
            requireNonNullElse(workers, 1),
            1,
            WorkerSettings.PARTITIONS.max(settings));
    Limits.checkRange("--load", load, Duration.ZERO, Limits.MAX_TIMEOUT);
    Simulation.Renewal renewal = renewal(settings);
    Trace trace = Trace.read(file, unit, keyPattern);
    List<Simulation.Result> results =
        Stream.of(null, 2.0, 1.0, 0.5, 0.25, 0.1, 0.02)
            .limit(batch == null ? 5 : 7)
            .map(
                threshold ->
                    Simulation.run(
                        trace,
                        lifetime,
                        load.toMillis(),
                        threshold,
                        threshold == null || size == 1
                            ? Simulation.Batching.NONE
                            : new Simulation.Batching(
                                size,
                                settings
                                    .with(Settings.MIN_READS_PER_TTL, threshold)
                                    .millis(WorkerSettings.BATCH_WAIT),
                                fleet)))
            .toList();

    CommandLine line = requireNonNull(spec).commandLine();
    Simulation.Result aside = Simulation.cacheAside(trace, lifetime, load.toMillis());
    Optional<Simulation.Result> renewed =
        Optional.ofNullable(renewal)
            .map(given -> Simulation.renewed(trace, lifetime, load.toMillis(), given));
    Advice unrenewed = Advice.of(results, size > 1, lifetime, trace.spanMs());
    Advice advice = renewed.map(unrenewed::or).orElse(unrenewed);
    trace.remarks().forEach(line.getErr()::println);
    if (trace.spanMs() < ttl.toMillis()) {
      line.getErr()
          .println(
              "The trace lasts "
                  + span(trace)
                  + ", less than one TTL. If it should be longer, its times have another unit: see --time-unit");
    }
    if (json) {
      line.getOut()
          .println(
              Stream.concat(
                      results.stream().map(result -> toJson(result, aside, advice)),
                      renewed.stream()
                          .map(result -> toJson(result, aside, advice).put("renewed", true)))
                  .map(row -> row.toString().replace(".0,", ","))
                  .collect(joining(",\n  ", "[\n  ", "\n]")));
      return 0;
    }
    Simulation.Result lock = results.get(0);
    Table table =
        new Table(
            "Policy",
            "Repeat waits",
            "vs lock",
            "Loads",
            "vs lock",
            "Waits vs cache-aside",
            "Loads vs cache-aside",
            "Calls",
            "vs lock");
    BiConsumer<String, Simulation.Result> row =
        (name, result) ->
            table.row(
                name,
                result.repeatWaits(),
                ratio(result.repeatWaits(), lock.repeatWaits()),
                result.loads(),
                ratio(result.loads(), lock.loads()),
                ratio(result.repeatWaits(), aside.repeatWaits()),
                ratio(result.loads(), aside.loads()),
                result.calls(),
                ratio(result.calls(), lock.calls()));
    row.accept("cache-aside", aside);
    results.forEach(result -> row.accept(name(result), result));
    renewed.ifPresent(
        result -> row.accept("renewFor: " + Text.of(requireNonNull(renewFor)), result));
    line.getOut()
        .printf(
            Locale.ROOT,
            "%,d reads of %,d keys over %s%n%n%s%n%nA repeat wait is a read that waits for the origin, other than for a key's first load.%n%s%nRecommended: %s%n%s%n",
            trace.count(),
            trace.reads().size(),
            span(trace),
            table,
            size == 1
                ? ""
                : "A load is one key, and a batch is one call. This is for "
                    + Table.count(fleet, "worker")
                    + "; more of them make more batches, as --workers shows.\n",
            advice.equals(unrenewed)
                ? name(advice.choice())
                : "renewFor: " + Text.of(requireNonNull(renewFor)),
            advice.reason());
    return 0;
  }

  private Simulation.@Nullable Renewal renewal(SettingValues settings) {
    if ((renewFor == null) != (changeRate == null)) {
      throw new IllegalArgumentException("give --renew-for and --change-rate together");
    }
    return renewFor == null || changeRate == null
        ? null
        : new Simulation.Renewal(
            Limits.checkRange("--renew-for", renewFor, ttl, WorkerSettings.RENEW_FOR.max(settings))
                .toMillis(),
            Limits.checkRange("--change-rate", changeRate, 0.0, 10.0));
  }

  private static String span(Trace trace) {
    return Text.ofMillis(trace.spanMs() < 60_000 ? trace.spanMs() : trace.spanMs() / 1_000 * 1_000);
  }

  private static String name(Simulation.Result result) {
    return result.minReadsPerTtl() == null
        ? "lock alone"
        : "minReadsPerTtl: " + Text.ofAmount(result.minReadsPerTtl());
  }

  /**
   * Cache-aside goes inside the lock's object, so that the array keeps its rows and their order.
   */
  private static ObjectNode toJson(
      Simulation.Result result, Simulation.Result aside, Advice advice) {
    ObjectNode row = Json.MAPPER.valueToTree(result);
    if (result.equals(advice.choice())) {
      row.put("recommended", advice.reason());
    }
    if (result.minReadsPerTtl() == null) {
      row.putObject("cacheAside")
          .put("repeatWaits", aside.repeatWaits())
          .put("loads", aside.loads())
          .put("calls", aside.calls());
    }
    return row;
  }

  private static String ratio(long value, long base) {
    return base == 0 ? "-" : Table.decimal((double) value / base, 2);
  }
}
