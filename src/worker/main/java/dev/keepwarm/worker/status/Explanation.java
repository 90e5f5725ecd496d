package dev.keepwarm.worker.status;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.KeyNames;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.guard.Guards;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.Pauses;
import dev.keepwarm.worker.planner.StoredKeys;
import dev.keepwarm.worker.policy.KeyState;
import dev.keepwarm.worker.policy.Policy;
import dev.keepwarm.worker.records.Control;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.Problem;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Why one key is or is not warm. The planner's part is its stored state, whose count of reads can
 * trail the live one by a third.
 *
 * @param ttlMs the value's {@code PTTL}: -2 if it is missing, -1 if it never expires
 * @param staleWindowMs the end of a value's life in which it is no longer fresh
 * @param hint set if the key was probably not the one that was meant
 * @param rate reads per second
 * @param nextTimer rebuild or forget, at {@code nextTimerAt}
 */
public record Explanation(
    int v,
    String cache,
    String key,
    String verdict,
    long ttlMs,
    boolean absent,
    boolean locked,
    boolean tracked,
    double rate,
    double readsPerTtl,
    double minReadsPerTtl,
    boolean inDemand,
    int partition,
    @Nullable String owner,
    @Nullable String nextTimer,
    @Nullable Long nextTimerAt,
    @Nullable Outcome lastOutcome,
    @Nullable String lastError,
    long at,
    long staleWindowMs,
    @Nullable String hint,
    FleetStatus.@Nullable Follow follow) {

  /**
   * Refuses a key that the cache cannot have. Returns a hint if it looks as if it had the cache's
   * prefix.
   */
  public static @Nullable String check(CacheConfig cache, String key) {
    String prefix = cache.keys().prefix();
    String hint =
        !prefix.isEmpty() && key.startsWith(prefix)
            ? "give the key without its prefix, " + Text.quote(prefix)
            : null;
    if (hint != null && !cache.keys().accepts(key)) {
      throw new IllegalArgumentException(hint);
    }
    cache.keys().check(key);
    return hint;
  }

  public static Explanation of(
      WorkerConfig config,
      KeyId id,
      KafkaClients kafka,
      Admin admin,
      RedisBackend redis,
      RedisBackend main) {
    RedisLink link = redis.link();
    CacheConfig cache = config.cache(id.cache());
    String hint = check(cache, id.key());
    StoredKeys.Found found = StoredKeys.find(kafka, config.namespace(), id);
    String owner =
        Groups.owners(admin, config.namespace().plannerGroup())
            .get(new TopicPartition(config.namespace().rebuildResults(), found.partition()));
    boolean paused = Control.covers(Pauses.read(kafka, config.namespace()), cache);
    Problem hold = Guards.holdOn(id.cache(), config, redis).orElse(null);
    boolean idle = paused || cache.isObserved() || hold != null;
    List<Long> ttls =
        KeyNames.of(cache.keys().prefix() + id.key(), link.hashTags()).stream()
            .map(name -> Futures.join(link.call(commands -> commands.pttl(name.getBytes(UTF_8)))))
            .toList();

    long now = redis.scheduler().millis();
    KeyState state = requireNonNullElse(found.state(), new KeyState());
    if (cache.alwaysWarm().contains(id.key())) {
      state.pin();
    }
    boolean tracked = found.state() != null || state.isPinned();
    boolean batched = cache.fetch().isBatch();
    Policy policy =
        new Policy(
            cache.lifetime(),
            cache.get(Settings.MIN_READS_PER_TTL),
            batched ? cache.get(WorkerSettings.BATCH_WAIT).toMillis() : 0,
            cache.renewForMs());
    double rate = policy.demand().rate(state, now);
    boolean inDemand = policy.demand().holds(state, now);
    boolean fresh =
        ttls.get(0) == -1 || ttls.get(0) > cache.lifetime().staleWindow() || ttls.get(2) > 0;

    String verdict;
    if (owner == null) {
      verdict = "not kept warm: no worker owns its partition";
    } else if (paused) {
      verdict = "not kept warm: its cache or origin is paused";
    } else if (cache.isObserved()) {
      verdict = "not kept warm: the cache is in observe mode";
    } else if (hold != null) {
      verdict = "not kept warm: its cache is held. " + hold.cause();
    } else if (!tracked) {
      verdict =
          "not kept warm: "
              + (policy.renews() ? "no read that counts was" : "fewer than two reads were")
              + " reported in the last "
              + Text.ofMillis(policy.memory());
    } else if (!inDemand && fresh && policy.isKept(state, now) && !state.isOwn()) {
      verdict = "warm: a service stored its value, which the fleet loads again before it renews it";
    } else if (!inDemand && fresh && policy.isKept(state, now)) {
      verdict =
          "warm: it is not in demand, and is renewed while there is proof that it has not changed";
    } else if (!inDemand) {
      verdict =
          rate * policy.demand().ttl(state) < cache.get(Settings.MIN_READS_PER_TTL)
              ? "not kept warm: it is read less often than minReadsPerTtl"
              : "not kept warm: it has not been read lately, or has no row";
    } else if (state.hasError()) {
      verdict =
          "in demand, but its last rebuild "
              + (state.lastOutcome() == Outcome.SHED ? "was shed" : "failed");
    } else {
      verdict =
          fresh
              ? "warm: it is "
                  + (state.isPinned() ? "in alwaysWarm" : "in demand")
                  + ", and is rebuilt before it expires"
              : "in demand, but missing from Redis until its next read or rebuild";
    }
    return new Explanation(
        1,
        id.cache(),
        id.key(),
        verdict,
        ttls.get(0),
        ttls.get(2) > 0,
        ttls.get(1) != -2,
        tracked,
        1_000 * rate,
        rate * policy.demand().ttl(state),
        cache.get(Settings.MIN_READS_PER_TTL),
        inDemand,
        found.partition(),
        owner,
        !tracked || (inDemand && idle) ? null : inDemand ? "rebuild" : "forget",
        tracked && !(inDemand && idle)
            ? Math.max(now, inDemand ? policy.dueAt(state, now, now) : policy.forgetAt(state))
            : null,
        cache.isObserved() ? null : state.lastOutcome(),
        found.lastError(),
        now,
        cache.lifetime().staleWindow(),
        tracked || ttls.get(0) != -2 ? null : hint,
        cache.followedOrigins().isEmpty()
            ? null
            : FleetStatus.Follow.of(
                cache,
                FeedProof.board(main.link(), config.namespace())
                    .read()
                    .exceptionally(down -> Map.of())
                    .join(),
                now));
  }
}
