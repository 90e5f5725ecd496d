package dev.keepwarm.feed.index;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.core.store.Script;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A cache's index has one hash tag, so that on Cluster too each step is one script. */
public final class RedisReadIndex implements ReadIndex {
  private static final Script OPEN = new Script(RedisReadIndex.class, "open");
  private static final Script LIST = new Script(RedisReadIndex.class, "list");
  private static final Script FIND = new Script(RedisReadIndex.class, "find");
  private static final Script DROP = new Script(RedisReadIndex.class, "drop");
  private static final Script REACHED = new Script(RedisReadIndex.class, "reached");
  private static final Script CLAIM = new Script(RedisReadIndex.class, "claim");

  private static final int MAX_KEYS_PER_TOKEN = 10_000;
  private static final int MAX_LOGGED = 50_000;

  /** A reader that has claimed nothing for so long is taken for dead. */
  private static final long SILENT_MS = 3_000;

  private static final long KEPT_MS = 60_000;

  private final RedisLink link;
  private final String prefix;
  private final byte[] state;
  private final byte[] log;
  private final long loadMs;
  private final long lifeMs;

  /**
   * Each version of the cache's settings has a record of its own.
   *
   * @param renewedMs for how long after its load a value can still be renewed
   */
  public RedisReadIndex(
      RedisLink link, Namespace namespace, CacheDefinition cache, String version, long renewedMs) {
    this.link = link;
    prefix = namespace.readsPrefix(Text.stamp(cache.name(), cache.keys().prefix()));
    state = (prefix + "epoch:" + version).getBytes(UTF_8);
    log = (prefix + "log").getBytes(UTF_8);
    loadMs = cache.millis(Settings.LOAD_TIMEOUT);
    lifeMs =
        loadMs
            + cache.millis(Settings.LOCK_LEASE)
            + renewedMs
            + Math.max(cache.lifetime().longest(), cache.lifetime().longestAbsent());
  }

  @Override
  public CompletableFuture<Optional<Opening>> open(boolean logging) {
    return OPEN.run(link, new byte[][] {state, log}, logging ? loadMs : 0, UUID.randomUUID())
        .thenApply(
            reply ->
                reply.items().isEmpty()
                    ? Optional.empty()
                    : Optional.of(
                        new Opening(reply.text(0), reply.text(1), reply.text(2), reply.text(3))));
  }

  @Override
  public CompletableFuture<Boolean> list(String key, Set<String> tokens, Opening opening) {
    return LIST.run(link, names(tokens.stream()), key, lifeMs, MAX_KEYS_PER_TOKEN, opening.since())
        .thenApply(reply -> reply.number(0) == 1);
  }

  @Override
  public CompletableFuture<?> listUnderAnyChange(String key, long crowded) {
    return LIST.run(
        link, names(Stream.of(Tokens.ANY_CHANGE)), key, lifeMs, MAX_KEYS_PER_TOKEN, "", crowded);
  }

  @Override
  public CompletableFuture<Page> find(List<String> tokens) {
    return FIND.run(link, names(tokens.stream()), MAX_LOGGED, MAX_KEYS_PER_TOKEN)
        .thenApply(
            reply ->
                new Page(
                    (int) reply.number(0),
                    reply.items().stream()
                        .skip(1)
                        .map(each -> listed(new Script.Reply(List.copyOf((List<?>) each)), tokens))
                        .toList()));
  }

  private static Listed listed(Script.Reply reply, List<String> tokens) {
    List<String> keys = IntStream.range(2, reply.items().size()).mapToObj(reply::text).toList();
    return new Listed(
        tokens.get((int) reply.number(0)),
        keys.stream().filter(key -> !key.isEmpty()).toList(),
        keys.contains(""),
        reply.number(1));
  }

  @Override
  public CompletableFuture<?> drop(List<Listed> done) {
    return done.isEmpty()
        ? completedFuture(true)
        : DROP.run(
            link,
            names(done.stream().map(Listed::token)),
            done.stream().map(Listed::upTo).toArray());
  }

  @Override
  public CompletableFuture<Long> reached(String server) {
    return REACHED.run(link, new byte[][] {state}, server).thenApply(reply -> reply.number(0));
  }

  @Override
  public CompletableFuture<Standing> claim(Coverage coverage) {
    return CLAIM
        .run(link, new byte[][] {state}, Json.write(coverage), SILENT_MS, KEPT_MS)
        .thenApply(
            reply ->
                new Standing(
                    Verdict.valueOf(reply.text(0)),
                    reply.text(1),
                    reply.number(2) == 1,
                    reply.number(3)));
  }

  private byte[][] names(Stream<String> tokens) {
    return Stream.concat(
            Stream.of(state, log), tokens.map(token -> (prefix + token).getBytes(UTF_8)))
        .toArray(byte[][]::new);
  }
}
