package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.guard.Difference;
import dev.keepwarm.worker.guard.Form;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.RedisException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The evidence for turning a cache on: how often the origin gives what the service has stored. */
@Command(
    name = "compare",
    description =
        "Load some of the keys that your service has stored, write nothing, and report how many equal its values.")
final class CompareCommand extends ConfigCommand {
  private static final int MAX_KEYS = 1_000;

  private static final int MAX_LISTED = 40;

  /**
   * What {@code --json} prints. It holds no value.
   *
   * @param share null if nothing could be compared
   * @param sameFormOnly those in an opaque format whose bytes differ, and whose form does not
   * @param leftToExpire those that a worker would not store
   * @param fields in how many keys each JSON field differs
   * @param differences each other reason, with its number of keys
   */
  @JsonInclude(JsonInclude.Include.ALWAYS)
  record Report(
      String cache,
      int compared,
      int equal,
      @Nullable Double share,
      int sameFormOnly,
      int leftToExpire,
      int failed,
      Map<String, Integer> fields,
      Map<String, Integer> differences) {}

  @Parameters(paramLabel = "CACHE")
  private String name = "";

  @Option(
      names = "--keys",
      paramLabel = "N",
      description = "How many to load, one at a time. Default: ${DEFAULT-VALUE}.")
  private int count = 20;

  @Option(
      names = "--ignore",
      paramLabel = "FIELD",
      split = ",",
      description =
          "JSON fields to leave out, by name at any depth, or by path such as $.items[*].updatedAt.")
  private Set<String> ignored = new HashSet<>();

  @Option(names = "--json", description = "Print JSON.")
  private boolean json;

  @Override
  protected int run(WorkerConfig config) throws Exception {
    Limits.checkRange("--keys", count, 1, MAX_KEYS);
    CacheConfig cache = config.cache(name);
    Report report;
    try (Servers servers = new Servers(config);
        Origin origin = Origin.open(cache.origin(), Map.of(), Clock.SYSTEM)) {
      report =
          compare(
              cache,
              ServiceSample.of(config, cache, servers.redis(cache.redis()), count),
              servers.redis(cache.redis()),
              origin.fetcher(cache));
    }
    out().println(json ? new String(Json.write(report), UTF_8) : text(report, cache));
    return report.compared() > 0
            && report.equal() + report.sameFormOnly() == report.compared()
            && report.leftToExpire() == 0
        ? 0
        : 1;
  }

  private Report compare(
      CacheConfig cache, ServiceSample sample, RedisBackend redis, Origin.Fetcher fetcher)
      throws InterruptedException {
    Sum sum = new Sum(sample.forms());
    for (String key : sample.keys()) {
      try {
        sum.add(Comparison.of(cache, key, redis, fetcher));
      } catch (InterruptedException | RedisException e) {
        throw e;
      } catch (Exception e) {
        sum.fail(e);
      }
      TimeUnit.MICROSECONDS.sleep(cache.origin().limits().gapMicros());
    }
    return new Report(
        name,
        sum.compared,
        sum.equal,
        sum.compared == 0 ? null : (double) sum.equal / sum.compared,
        sum.sameFormOnly,
        sum.leftToExpire,
        sum.failed,
        sum.fields,
        sum.differences);
  }

  private final class Sum {
    final List<Form> forms;
    final Map<String, Integer> fields = new LinkedHashMap<>();
    final Map<String, Integer> differences = new LinkedHashMap<>();
    int compared;
    int equal;
    int sameFormOnly;
    int leftToExpire;
    int failed;

    Sum(List<Form> forms) {
      this.forms = forms;
    }

    void fail(Exception cause) {
      compared++;
      failed++;
      note(differences, "the load failed: " + Text.of(cause));
    }

    void add(Comparison both) {
      if (both.held() == null || both.own()) {
        return;
      }
      compared++;
      if (both.isIdentical()) {
        equal++;
        return;
      }
      if (both.loaded() == null) {
        note(differences, "the origin has no such row");
        return;
      }
      List<Difference> inForm = both.inForm(forms);
      inForm.forEach(difference -> note(differences, difference.text()));
      leftToExpire += both.isRefusedFor(inForm) ? 1 : 0;
      if (both.isOpaque()) {
        sameFormOnly += inForm.isEmpty() ? 1 : 0;
      } else if (inForm.stream().noneMatch(Difference::inFormat)) {
        JsonDifference inData = both.inData(ignored);
        inData.fields().forEach(field -> note(fields, field));
        equal += inData.lines().isEmpty() ? 1 : 0;
        if (!inData.lines().isEmpty() && inData.fields().isEmpty()) {
          note(differences, "other bytes, in " + both.heldForm().describe());
        }
      }
    }

    private void note(Map<String, Integer> counts, String what) {
      if (counts.size() < MAX_LISTED || counts.containsKey(what)) {
        counts.merge(what, 1, Integer::sum);
      }
    }
  }

  private static String text(Report report, CacheConfig cache) {
    if (report.share() == null) {
      return "There is nothing to compare with: no value of your service's was found under keyPrefix "
          + Text.quote(cache.keys().prefix())
          + ". If the fleet has written them all, run keepwarm pause "
          + cache.name()
          + " for one TTL. Otherwise check keyPrefix and keyPattern, or read some keys through the service first.";
    }
    int fitting = report.equal() + report.sameFormOnly();
    List<String> lines = new ArrayList<>();
    lines.add(
        fitting
            + " of "
            + Table.count(report.compared(), "value")
            + " ("
            + Math.round(100.0 * fitting / report.compared())
            + "%) "
            + (report.sameFormOnly() == 0
                ? "equal the service's."
                : "have the format and names of the service's, so a worker would store them. Their data cannot be compared, as such a value may hold the time of its writing."));
    report.fields().forEach((field, keys) -> lines.add("  " + field + " differs in " + keys));
    report.differences().forEach((reason, keys) -> lines.add("  in " + keys + ", " + reason));
    if (report.leftToExpire() > 0) {
      lines.add(
          "A worker would leave "
              + report.leftToExpire()
              + " of them to expire, and not store its own.");
    }
    return String.join("\n", lines);
  }
}
