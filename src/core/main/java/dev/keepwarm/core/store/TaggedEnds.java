package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Namespace;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * Ends each tagged value with the TTL that it was given. Another client can slide that, as with
 * {@code GETEX}, and the value would then outlive its tags' listings.
 */
record TaggedEnds(RedisLink link, Namespace namespace) {
  private static final Script NOTE = new Script(TaggedEnds.class, "end-note");
  private static final Script TAKE = new Script(TaggedEnds.class, "end-take");
  private static final Script END = new Script(TaggedEnds.class, "end-value");
  private static final int PAGE = 500;
  private static final long MARGIN_MS = 500;

  /** For so long a process that starts later can still see to them. */
  private static final long KEPT_MS = 86_400_000;

  CompletableFuture<?> note(CacheDefinition cache, String key, long ttlMs) {
    return NOTE.run(link, ends(cache), key, ttlMs + MARGIN_MS, KEPT_MS);
  }

  CompletableFuture<Void> enforce(CacheDefinition cache) {
    return TAKE.run(link, ends(cache), PAGE)
        .thenCompose(
            due ->
                Futures.all(
                        IntStream.range(0, due.items().size())
                            .mapToObj(i -> (cache.keys().prefix() + due.text(i)).getBytes(UTF_8))
                            .map(name -> END.run(link, new byte[][] {name}))
                            .toList())
                    .thenCompose(
                        done ->
                            due.items().size() < PAGE ? completedFuture(null) : enforce(cache)));
  }

  private byte[][] ends(CacheDefinition cache) {
    return new byte[][] {
      namespace
          .tagKey("tag-ends", KeyNames.tagged(cache.name() + ":" + cache.keys().prefix()))
          .getBytes(UTF_8)
    };
  }
}
