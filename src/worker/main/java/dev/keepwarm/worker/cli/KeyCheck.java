package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.guard.Difference;
import dev.keepwarm.worker.guard.Form;
import dev.keepwarm.worker.guard.Format;
import dev.keepwarm.worker.origin.Origin;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Loads one key as a worker would, and shows how the result differs from what Redis holds. */
final class KeyCheck {
  private static final int MAX_DIFFERENCES = 40;

  private static final int OTHER_KEYS = 20;

  private KeyCheck() {}

  static int run(
      WorkerConfig config,
      CacheConfig cache,
      String key,
      Set<String> ignored,
      Servers servers,
      PrintWriter out)
      throws Exception {
    cache.keys().check(key);
    Comparison both;
    try (Origin origin = Origin.open(cache.origin(), Map.of(), Clock.SYSTEM)) {
      both = Comparison.of(cache, key, servers.redis(cache.redis()), origin.fetcher(cache));
    }
    LoadedValue value = both.loaded();
    out.println(
        "origin: "
            + (value == null ? "no such row" : describe(both.plainLoaded(), both.loadedForm())));
    if (value != null && cache.lifetime().perValue()) {
      out.println(
          "TTL:    "
              + (value.ttlMs() == LoadedValue.NO_OWN_TTL
                  ? "none of its own"
                  : Text.ofMillis(value.ttlMs())));
    }
    if (cache.definition().values().isTagged()) {
      out.println(
          "tags:   " + cache.definition().tagsOf(key, value).stream().map(Text::quote).toList());
    }
    out.println(
        "Redis:  "
            + (both.held() == null ? "no value" : describe(both.plainHeld(), both.heldForm())));
    if (both.held() == null) {
      out.println("There is nothing to compare with. Read the key through your service first.");
      return 0;
    }
    out.println(
        !cache.marksItsValues()
            ? "Who wrote that value is unknown, as formCheck is off."
            : both.own()
                ? "The fleet wrote that value, so this says nothing of what your service writes. keepwarm compare "
                    + cache.name()
                    + " takes only the service's."
                : "Your service wrote that value, not the fleet.");
    if (both.isIdentical()) {
      out.println("They are identical.");
      return 0;
    }
    if (value == null) {
      out.println("They differ:");
      out.println("  Redis has a value, and the origin no row");
      return 1;
    }
    return both.isOpaque()
        ? names(
            both, ServiceSample.of(config, cache, servers.redis(cache.redis()), OTHER_KEYS), out)
        : differences(both, ignored, out);
  }

  /** Only what several of the service's values have in common tells a name from data. */
  private static int names(Comparison both, ServiceSample sample, PrintWriter out) {
    out.println(
        "Both are "
            + both.heldForm().describe()
            + ", in other bytes. Their data cannot be compared, as such a value may hold the time of its writing.");
    return isRefused(both, both.inForm(sample.forms()), out) ? 1 : 0;
  }

  private static boolean isRefused(Comparison both, List<Difference> inForm, PrintWriter out) {
    boolean refused = both.isRefusedFor(inForm);
    if (refused) {
      out.println("A worker would leave this key to expire, as " + inForm.get(0).text() + ".");
    }
    return refused;
  }

  private static int differences(Comparison both, Set<String> ignored, PrintWriter out) {
    List<Difference> inForm = both.inForm(List.of());
    if (!inForm.isEmpty() && inForm.get(0).inFormat()) {
      out.println("They differ:");
      out.println(
          "  Redis has "
              + both.heldForm().describe()
              + ", the origin "
              + both.loadedForm().describe());
      return 1;
    }
    JsonDifference difference = both.inData(ignored);
    difference
        .unmatched()
        .forEach(field -> out.println("--ignore " + Text.quote(field) + " matches no field."));
    List<String> differences = difference.lines();
    out.println(
        differences.isEmpty()
            ? "They are the same JSON, "
                + (ignored.isEmpty()
                    ? "laid out differently."
                    : "apart from the fields that are ignored.")
            : "They differ:");
    differences.stream().limit(MAX_DIFFERENCES).forEach(line -> out.println("  " + line));
    if (differences.size() > MAX_DIFFERENCES) {
      out.println("  and " + (differences.size() - MAX_DIFFERENCES) + " more");
    }
    return !isRefused(both, inForm, out) && differences.isEmpty() ? 0 : 1;
  }

  private static String describe(byte[] value, Form form) {
    return value.length
        + " bytes of "
        + form.describe()
        + (form.format().isOpaque() || form.format() == Format.BINARY
            ? ""
            : ", " + Text.quote(new String(value, UTF_8)));
  }
}
