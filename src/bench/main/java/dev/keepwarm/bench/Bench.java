package dev.keepwarm.bench;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Text;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.worker.cli.Main;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The command line of {@code bin/bench}. */
@Command(
    name = "bench",
    mixinStandardHelpOptions = true,
    subcommands = {TraceBench.class, RenewalBench.class, DjangoBench.class},
    description = "Runs benchmarks on local servers. All of them take about two hours.")
public final class Bench implements Callable<Integer> {
  /** One benchmark. */
  interface Step {
    void run(Stage stage) throws Exception;
  }

  private static final Map<String, Step> STEPS = new LinkedHashMap<>();

  static {
    STEPS.put("hit", HitBench::run);
    STEPS.put("cacheable", CacheableBench::run);
    STEPS.put("follow", FollowBench::run);
    STEPS.put("near", NearBench::run);
    STEPS.put("grace", GraceBench::run);
    STEPS.put("tags", TagsBench::run);
    STEPS.put("feed", stage -> FeedBench.run(stage, false));
    STEPS.put("feed-mariadb", stage -> FeedBench.run(stage, true));
    STEPS.put("gateway", GatewayBench::run);
    STEPS.put("commands", CommandsBench::run);
    STEPS.put("idle", IdleBench::run);
    STEPS.put("million", MillionBench::run);
    STEPS.put("single", SingleBench::run);
    STEPS.put("watch", WatchBench::run);
    STEPS.put("probe", ProbeBench::run);
    STEPS.put("flush", FlushBench::run);
    STEPS.put("outage-flush", OutageBench::afterAFlush);
    STEPS.put("outage-slow", OutageBench::afterASlowSpell);
    STEPS.put("hot-key", HotKeyBench::run);
    STEPS.put("cold-start", ColdStartBench::run);
    STEPS.put("long-tail", LongTailBench::run);
    STEPS.put("reports", ReportsBench::run);
    STEPS.put("rebuilds", RebuildsBench::run);
    STEPS.put("planner", PlannerBench::againstBareCount);
    STEPS.put("planner-scale", PlannerBench::atTenTimesKeys);
    STEPS.put("micro", MicroBench::run);
  }

  @Parameters(
      paramLabel = "NAME",
      description =
          "hit, cacheable, follow, near, grace, tags, feed, feed-mariadb, gateway, commands, idle, million, single, watch, probe, flush, outage-flush, outage-slow, hot-key, cold-start, long-tail, reports, rebuilds, planner, planner-scale or micro, or the name of a figure. Default: all.")
  private List<String> names = new ArrayList<>();

  private Bench() {}

  public static void main(String[] arguments) {
    System.exit(Main.withConventions(new CommandLine(new Bench())).execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    for (String name :
        names.isEmpty()
            ? List.copyOf(STEPS.keySet())
            : names.stream().map(Bench::resolve).distinct().toList()) {
      measure(requireNonNull(STEPS.get(name)));
    }
    return 0;
  }

  /** A figure's name starts with its benchmark's, but for one. */
  private static String resolve(String typed) {
    String plain =
        typed.replace("-", "").toLowerCase(Locale.ROOT).replace("plannerat", "plannerscale");
    return STEPS.keySet().stream()
        .filter(name -> plain.startsWith(name.replace("-", "")))
        .max(comparingInt(String::length))
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "no benchmark is named "
                        + Text.quote(typed)
                        + "; expected one of "
                        + STEPS.keySet()));
  }

  static void measure(Step step) throws Exception {
    try {
      step.run(new Stage());
    } finally {
      AtExit.closeAll();
    }
  }
}
