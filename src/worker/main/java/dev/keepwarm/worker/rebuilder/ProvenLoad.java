package dev.keepwarm.worker.rebuilder;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.load.Loaded;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.feed.index.Indexer;
import dev.keepwarm.worker.guard.CheckedCall;
import dev.keepwarm.worker.invalidation.Indexers;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.renewal.CacheRenewal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One call of a renewed cache. It loads only the keys that need it, and gives each value its basis.
 */
final class ProvenLoad {
  private final CacheRenewal renewal;
  private final Origin.Fetcher fetcher;
  private final Map<String, Job> jobs;
  private final Clock clock;
  private volatile Set<String> unchanged = Set.of();
  private volatile Set<String> skipped = Set.of();
  private volatile long askedAt;

  ProvenLoad(CacheRenewal renewal, Origin.Fetcher fetcher, Map<String, Job> jobs, Clock clock) {
    this.renewal = renewal;
    this.fetcher = fetcher;
    this.jobs = jobs;
    this.clock = clock;
  }

  Map<String, LoadedValue> load(
      List<String> keys,
      CheckedCall checked,
      Indexers.BeforeLoad index,
      LoadMemory.Reservation room)
      throws Exception {
    Origin.Versions versions = fetcher.versions();
    askedAt = clock.millis();
    Map<String, String> bases = new HashMap<>();
    keys.forEach(
        key -> {
          if (step(key) instanceof CacheRenewal.Ask ask) {
            bases.put(key, renewal.basisOf(ask.value()));
          }
        });
    Origin.Changes changes =
        versions == null
            ? new Origin.Changes(Set.of(), fetcher.source())
            : versions.since(keys, bases, room);
    unchanged = changes.unchanged();
    skipped =
        bases.keySet().stream()
            .filter(key -> unchanged.contains(key) || job(key).request().idleMs() != null)
            .collect(toSet());
    List<String> rest = keys.stream().filter(key -> !skipped.contains(key)).toList();
    if (rest.isEmpty()) {
      return Map.of();
    }
    Indexer.Footing footing = index.prepare(rest);
    Map<String, LoadedValue> values = new HashMap<>(checked.load(rest, changes.rest(), room));
    if (versions == null) {
      values.replaceAll((key, value) -> value.basedOn(footing.basisOf(key, value.basis())));
    }
    // A change between an audit's version and its load would look like one that the version missed.
    Map<String, String> audited = new HashMap<>();
    values.forEach(
        (key, value) -> {
          if (step(key) instanceof CacheRenewal.Audit
              && !requireNonNullElse(value.basis(), "").isEmpty()) {
            audited.put(key, requireNonNull(value.basis()));
          }
        });
    Set<String> steady =
        versions == null || audited.isEmpty()
            ? audited.keySet()
            : versions.since(List.copyOf(audited.keySet()), audited, room).unchanged();
    values.replaceAll(
        (key, value) ->
            renewal.noted(
                value,
                !audited.containsKey(key) || steady.contains(key),
                !footing.equals(Indexer.Footing.NONE)));
    return values;
  }

  boolean skips(String key) {
    return skipped.contains(key);
  }

  /** Ends a key's job if it was not loaded, and returns whether it did. */
  boolean settles(String key, Loaded outcome, ResultPublisher results) {
    Job job = job(key);
    if (job.step() instanceof CacheRenewal.Audit audit
        && outcome instanceof Loaded.Answered answered
        && answered.written() != null
        && answered.written().differs()
        && answered.written().replaced() == audit.value().expiresAt()) {
      renewal.differed(audit.value());
    }
    if (!(outcome instanceof Loaded.Skipped)) {
      return false;
    }
    if (unchanged.contains(key) && job.step() instanceof CacheRenewal.Ask ask) {
      results.renew(job, ask.value(), askedAt, results::superseded);
    } else {
      results.lapse(job);
    }
    return true;
  }

  private CacheRenewal.@Nullable Step step(String key) {
    return job(key).step();
  }

  private Job job(String key) {
    return requireNonNull(jobs.get(key));
  }
}
