package dev.keepwarm.feed.index;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.feed.reads.Moments;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lists one cache's keys before they are loaded. A key whose rows cannot be told, for whatever
 * reason, is listed under any change. Any thread that holds the keys' locks may call it.
 */
public final class Indexer {
  private static final Logger log = LoggerFactory.getLogger(Indexer.class);

  /** Its plan is worked out no more often, while it differs from the reader's. */
  private static final long REPLAN_MS = 1_000;

  /** The database that the cache is loaded from. */
  public interface Site extends Asker {
    ReadPlan plan() throws SQLException;

    /** The feed follows this server, which its present connections may not reach. */
    void expect(String server);
  }

  /** A statement's rows, and the server that gave them. */
  public record Answer(List<List<@Nullable String>> rows, String server) {}

  /** What the values that are about to be loaded can be proven by. */
  public record Footing(String epoch, String server) {
    public static final Footing NONE = new Footing("", "");

    /**
     * Empty if nothing can prove this key's value. {@code loadedFrom} is null unless a query gave
     * it.
     */
    public String basisOf(String key, @Nullable String loadedFrom) {
      return (loadedFrom == null || server.equals(loadedFrom)) && !Moments.areNamedIn(key)
          ? epoch
          : "";
    }
  }

  private final String cache;
  private final ReadIndex index;
  private final Site site;
  private final Clock clock;
  private final Throttle warnings = new Throttle();
  private volatile @Nullable ReadPlan plan;
  private @Nullable Long plannedAt;

  public Indexer(String cache, ReadIndex index, Site site, Clock clock) {
    this.cache = cache;
    this.index = index;
    this.site = site;
    this.clock = clock;
  }

  /** It blocks, and throws a {@code RedisException} if the keys could not be listed. */
  public Footing prepare(List<String> keys) {
    ReadPlan likely = plan;
    Survey survey = likely == null ? null : likely.surveyOf(keys);
    boolean logging = survey == null || !survey.keys().isEmpty();
    ReadIndex.Opening opening = Futures.join(index.open(logging)).orElse(null);
    if (opening == null || opening.plan().isEmpty()) {
      return Footing.NONE;
    }
    site.expect(opening.server());
    if (likely == null || !likely.stamp().equals(opening.plan())) {
      ReadPlan latest = planLike(opening.plan());
      if (latest != null) {
        return prepare(keys);
      }
      survey = null;
    }
    Map<String, Survey.Found> found = survey == null ? Map.of() : run(survey, opening);
    Futures.join(
        Futures.all(
            (survey == null ? keys : survey.keys())
                .stream().map(key -> list(key, found.get(key), opening)).toList()));
    return new Footing(opening.epoch(), opening.server());
  }

  /** Null if the database's definitions do not give that plan here. */
  private synchronized @Nullable ReadPlan planLike(String stamp) {
    ReadPlan known = plan;
    if ((known == null || !known.stamp().equals(stamp))
        && (plannedAt == null || clock.millisSince(plannedAt) >= REPLAN_MS)) {
      try {
        known = site.plan();
        plan = known;
      } catch (SQLException e) {
        warn(e);
      }
      plannedAt = clock.nanos();
    }
    return known != null && known.stamp().equals(stamp) ? known : null;
  }

  private Map<String, Survey.Found> run(Survey survey, ReadIndex.Opening opening) {
    if (survey.keys().isEmpty()) {
      return Map.of();
    }
    try {
      Answer answer = survey.ask(site);
      return answer.server().equals(opening.server()) ? survey.read(answer.rows()) : Map.of();
    } catch (SQLException e) {
      warn(e);
      return Map.of();
    }
  }

  private CompletableFuture<?> list(
      String key, Survey.@Nullable Found found, ReadIndex.Opening opening) {
    Table crowded = found == null ? null : found.crowded();
    if (found == null || crowded != null) {
      return index.listUnderAnyChange(key, crowded == null ? 0 : crowded.id());
    }
    return found.tokens().isEmpty()
        ? completedFuture(true)
        : index
            .list(key, found.tokens(), opening)
            .thenCompose(
                listed ->
                    listed
                        ? completedFuture(true)
                        : index.listUnderAnyChange(key, 0).thenApply(done -> true));
  }

  private void warn(SQLException error) {
    if (warnings.allow()) {
      log.warn(
          "The rows that a load of cache {} reads cannot be told, so any change of its tables invalidates that value: {}",
          cache,
          Text.of(error));
    }
  }
}
