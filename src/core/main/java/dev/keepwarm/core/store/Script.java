package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import io.lettuce.core.codec.Base16;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A Lua script, run by its digest and sent whole when Redis does not know it. */
public final class Script {
  static final Script CLAIM = new Script("claim");
  static final Script RENEW = new Script("renew");
  static final Script WRITE = new Script(Script.class, "marks", "write");
  static final Script RELEASE = new Script("release");
  static final Script REPLACE = new Script("replace");
  static final Script SHORTEN = new Script("shorten");
  static final Script TOUCH = new Script("touch");
  static final Script STALE = new Script("stale");

  static final Script POST = new Script("post");

  static final Script TAG_LOG = new Script("tag-log");
  static final Script TAG_ADD = new Script("tag-add");
  static final Script TAG_SCAN = new Script("tag-scan");
  static final Script TAG_TAKE = new Script("tag-take");
  static final Script SLOT_TAKE = new Script("slot-take");
  static final Script SLOT_KEEP = new Script("slot-keep");
  static final Script SLOT_PAUSE = new Script("slot-pause");
  static final Script SLOT_PACE = new Script("slot-pace");

  static final Script LOAD_LIST = new Script("load-list");
  static final Script NOTE_FIND = new Script(Script.class, "marks", "note-find");
  static final Script NOTE_RENEW = new Script(Script.class, "marks", "note-renew");
  static final Script RESTAMP = new Script("restamp");
  static final Script READ = new Script("read");
  static final Script HIDE = new Script(Script.class, "marks", "hide");
  static final Script SHOW = new Script("show");
  static final Script PEEK = new Script(Script.class, "marks", "peek");
  static final Script KEEP_ALIVE = new Script("keep-alive");

  /** A script's array reply. */
  public record Reply(List<Object> items) {
    public long number(int index) {
      return (Long) items.get(index);
    }

    public byte[] bytes(int index) {
      return (byte[]) items.get(index);
    }

    public String text(int index) {
      return new String(bytes(index), UTF_8);
    }
  }

  private static final int RESHARDING_RETRIES = 10;

  private final byte[] source;
  private final String digest;

  private Script(String name) {
    this(Script.class, name);
  }

  /** Reads its parts from beside this class. */
  public Script(Class<?> owner, String... parts) {
    ByteArrayOutputStream whole = new ByteArrayOutputStream();
    for (String part : parts) {
      try (InputStream in = requireNonNull(owner.getResourceAsStream(part + ".lua"))) {
        in.transferTo(whole);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    source = whole.toByteArray();
    digest = Base16.digest(source);
  }

  /** Runs the script. Arguments other than byte arrays are sent as their text. */
  public CompletableFuture<Reply> run(RedisServer server, byte[][] keys, Object... arguments) {
    return run(server, keys, encode(arguments), RESHARDING_RETRIES).thenApply(Reply::new);
  }

  /** Sends the script whole, so that it takes effect before the connection's next command. */
  RedisFuture<List<Object>> send(
      RedisClusterAsyncCommands<byte[], byte[]> redis, byte[][] keys, Object... arguments) {
    return redis.eval(source, ScriptOutputType.MULTI, keys, encode(arguments));
  }

  private CompletableFuture<List<Object>> run(
      RedisServer server, byte[][] keys, byte[][] arguments, int retries) {
    return server
        .<List<Object>>call(redis -> redis.evalsha(digest, ScriptOutputType.MULTI, keys, arguments))
        .exceptionallyCompose(
            error ->
                Futures.unwrap(error) instanceof RedisNoScriptException
                    ? server.call(
                        redis -> redis.eval(source, ScriptOutputType.MULTI, keys, arguments))
                    : CompletableFuture.failedFuture(error))
        .exceptionallyCompose(
            error -> {
              // Cluster refuses a script while its slot is moving and one of its keys is missing.
              if (!String.valueOf(Futures.unwrap(error).getMessage()).startsWith("TRYAGAIN")) {
                return failedFuture(error);
              }
              if (retries == 0) {
                return failedFuture(
                    new RedisException(
                        "the key's Cluster slot is being migrated, and was still moving after "
                            + Text.of(server.timeout())
                            + "; try again when the migration has ended"));
              }
              return new CompletableFuture<Boolean>()
                  .completeOnTimeout(
                      true, server.timeout().toMillis() / RESHARDING_RETRIES, MILLISECONDS)
                  .thenCompose(paused -> run(server, keys, arguments, retries - 1));
            });
  }

  private static byte[][] encode(Object[] arguments) {
    byte[][] encoded = new byte[arguments.length][];
    for (int i = 0; i < arguments.length; i++) {
      encoded[i] =
          arguments[i] instanceof byte[] bytes ? bytes : arguments[i].toString().getBytes(UTF_8);
    }
    return encoded;
  }
}
