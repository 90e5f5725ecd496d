package dev.keepwarm.worker.discover;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.core.store.ServerInfo;
import dev.keepwarm.core.store.Shard;
import dev.keepwarm.worker.guard.Form;
import io.lettuce.core.KeyScanCursor;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Asks Redis about a sample of its keys at a bounded rate, with commands that only read. It blocks.
 */
final class Sampler {
  private static final int PAGE = 500;
  private static final int NAMES_PER_SECOND = 30_000;
  private static final int COMMANDS_PER_SECOND = 10_000;

  /** A sample of names. Each stands for {@code weight} keys. */
  record Names(Set<String> keys, double weight, long mostOnAMaster) {}

  /**
   * One key at one time.
   *
   * @param usage its idle seconds, or under an LFU policy its counter; null if Redis does not say
   */
  record Look(long at, long ttlMs, boolean lfu, @Nullable Long usage) {}

  record Value(long bytes, Form form, boolean isWholeNumber) {}

  private final RedisLink link;
  private final Clock clock;
  private final boolean lfu;
  private long nextAt;

  Sampler(RedisLink link, Clock clock) {
    this.link = link;
    this.clock = clock;
    nextAt = clock.nanos();
    lfu = info("memory").text("maxmemory_policy").orElse("").endsWith("lfu");
  }

  ServerInfo info(String section) {
    return new ServerInfo(
        Futures.join(Shard.all(link).get(0).master().call(redis -> redis.info(section))));
  }

  private void pace(int count, int perSecond) {
    LockSupport.parkNanos(nextAt - clock.nanos());
    nextAt =
        Math.max(nextAt, clock.nanos() - MILLISECONDS.toNanos(20))
            + SECONDS.toNanos(count) / perSecond;
  }

  /**
   * A scan's order is that of the names' hashes, so its start is a fair sample. A name that is not
   * UTF-8 stands as a number.
   */
  Names names(int most) {
    Map<Shard, Long> sizes =
        Shard.all(link).stream()
            .collect(
                toMap(
                    shard -> shard,
                    shard -> Futures.join(shard.master().call(RedisClusterAsyncCommands::dbsize))));
    long total = sizes.values().stream().mapToLong(Long::longValue).sum();
    Set<String> keys = new LinkedHashSet<>();
    sizes.forEach(
        (shard, size) -> {
          long until = total <= most ? 2L * most : keys.size() + size * most / total;
          for (ScanCursor cursor = ScanCursor.INITIAL;
              !cursor.isFinished() && keys.size() < until; ) {
            pace(PAGE, NAMES_PER_SECOND);
            ScanCursor from = cursor;
            KeyScanCursor<byte[]> page =
                Futures.join(
                    shard.master().call(redis -> redis.scan(from, ScanArgs.Builder.limit(PAGE))));
            page.getKeys().forEach(name -> keys.add(textOf(name, keys.size())));
            cursor = page;
          }
        });
    return new Names(
        keys,
        total <= most ? 1 : (double) total / Math.max(1, keys.size()),
        Collections.max(sizes.values()));
  }

  private static String textOf(byte[] name, int number) {
    String text = new String(name, UTF_8);
    return name.length <= 4 * Limits.MAX_KEY_BYTES && Arrays.equals(name, text.getBytes(UTF_8))
        ? text
        : Discovery.UNREADABLE + number;
  }

  Map<String, String> types(List<String> keys) {
    return each(keys, 1, name -> link.call(redis -> redis.type(name)));
  }

  /** It does not count as a use. */
  Map<String, Look> look(List<String> keys) {
    return each(
        keys,
        2,
        name ->
            link.call(redis -> redis.pttl(name))
                .thenCombine(
                    link.call(redis -> lfu ? redis.objectFreq(name) : redis.objectIdletime(name))
                        .handle((usage, refused) -> Optional.ofNullable(usage)),
                    (ttl, usage) ->
                        new Look(
                            NANOSECONDS.toMillis(clock.nanos()), ttl, lfu, usage.orElse(null))));
  }

  /** One at a time, and only its start. Empty if it has gone. */
  Optional<Value> value(String key) {
    pace(2, COMMANDS_PER_SECOND);
    byte[] name = key.getBytes(UTF_8);
    CompletableFuture<Long> length = link.call(redis -> redis.strlen(name));
    byte[] start = Futures.join(link.call(redis -> redis.getrange(name, 0, Authors.MAX_BYTES - 1)));
    return start.length == 0
        ? Optional.empty()
        : Optional.of(
            new Value(
                Futures.join(length),
                Form.of(new Authors.Held(0, 0, false, false, start, 0)),
                start.length < 12 && new String(start, UTF_8).matches("-?[0-9]+")));
  }

  private <T> Map<String, T> each(
      List<String> keys, int commands, Function<byte[], CompletableFuture<T>> ask) {
    Map<String, T> answers = new HashMap<>();
    for (int from = 0; from < keys.size(); from += PAGE / 5) {
      List<String> some = keys.subList(from, Math.min(keys.size(), from + PAGE / 5));
      pace(commands * some.size(), COMMANDS_PER_SECOND);
      some.stream()
          .collect(toMap(key -> key, key -> ask.apply(key.getBytes(UTF_8))))
          .forEach((key, answer) -> answers.put(key, Futures.join(answer)));
    }
    return answers;
  }
}
