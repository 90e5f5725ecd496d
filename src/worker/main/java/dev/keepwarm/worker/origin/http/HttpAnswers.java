package dev.keepwarm.worker.origin.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.OriginException;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.GZIPInputStream;
import java.util.zip.InflaterInputStream;
import java.util.zip.ZipException;

/** Turns one cache's HTTP answers into values, and refuses those that only look like one. */
final class HttpAnswers {
  private static final long MAX_RETRY_AFTER_MS = 600_000;

  /** The 4xx statuses that are about the worker or the origin, not about one key. */
  private static final Set<Integer> NOT_THE_KEY = Set.of(401, 407, 408, 429);

  private static final Set<Integer> TOO_LONG = Set.of(413, 414, 431);

  /** A JSON tree takes several times the room of its text. */
  private static final int TREE_FACTOR = 3;

  /** Many JSON parsers refuse it. */
  private static final byte[] BOM = "\uFEFF".getBytes(UTF_8);

  private final CacheConfig cache;
  private final HttpFetch fetch;
  private final HttpFetch.Answer expected;
  private final Clock clock;

  HttpAnswers(CacheConfig cache, HttpFetch fetch, Clock clock) {
    this.cache = cache;
    this.fetch = fetch;
    this.clock = clock;
    expected = fetch.answer();
  }

  Map<String, LoadedValue> read(
      ResponseStream response, List<String> keys, LoadMemory.Reservation room)
      throws IOException, InterruptedException, OriginException, LoadMemory.NoRoomException {
    Map<String, LoadedValue> values = new HashMap<>();
    for (Map.Entry<String, byte[]> body : bodies(response, keys, room).entrySet()) {
      values.put(
          body.getKey(),
          new HeaderLabels(fetch.labels(), response.response().headers(), clock)
              .on(body.getValue()));
    }
    return values;
  }

  private Map<String, byte[]> bodies(
      ResponseStream response, List<String> keys, LoadMemory.Reservation room)
      throws IOException, InterruptedException, OriginException, LoadMemory.NoRoomException {
    String type = response.header("Content-Type").replaceFirst("\\s*;.*", "");
    if (response.status() != 200) {
      // Reading a short body to its end lets the connection be used again.
      response.body().readNBytes(4_096);
      if (!expected.absentStatuses().contains(response.status())) {
        throw refusal(response);
      }
      if (!type.isEmpty()
          && (!fits(type)
              || (expected.json() && expected.contentType() == null && !type.endsWith("json")))) {
        throw wrongType(response, type);
      }
      return Map.of();
    }
    if (!fits(type)) {
      throw wrongType(response, type);
    }
    byte[] body = body(response, keys.size(), room);
    if (body.length == 0 && (expected.notEmpty() || expected.json())) {
      throw OriginException.ofOrigin("the origin answered HTTP 200 with an empty body", 0);
    }
    if (!expected.json()) {
      return Map.of(keys.get(0), body);
    }
    JsonNode value = json(body);
    if (fetch.batch()) {
      return items(value, keys);
    }
    return expected.valueAt() == null
        ? Map.of(
            keys.get(0),
            Arrays.equals(body, 0, Math.min(body.length, BOM.length), BOM, 0, BOM.length)
                ? Arrays.copyOfRange(body, BOM.length, body.length)
                : body)
        : value.isNull() ? Map.of() : Map.of(keys.get(0), bytesOf(value));
  }

  private boolean fits(String type) {
    String wanted = expected.contentType();
    // An API may describe its errors as application/problem+json.
    return wanted == null
        || type.equals(wanted)
        || (wanted.endsWith("/*") && type.startsWith(wanted.replace("*", "")))
        || (wanted.equals("application/json") && type.endsWith("+json"));
  }

  private OriginException wrongType(ResponseStream response, String type) {
    return OriginException.ofOrigin(
        "the origin answered HTTP "
            + response.status()
            + " with content type "
            + Text.quote(type)
            + ", not "
            + requireNonNullElse(expected.contentType(), "JSON"),
        0);
  }

  private byte[] body(ResponseStream response, int keys, LoadMemory.Reservation room)
      throws IOException, InterruptedException, OriginException, LoadMemory.NoRoomException {
    int factor = expected.json() ? TREE_FACTOR : 1;
    int limit =
        keys == 1
            ? cache.get(Settings.MAX_VALUE_SIZE)
            : (int) Math.min(Integer.MAX_VALUE / 2, room.largestAnswer() / factor);
    String encoding =
        expected.raw() ? "" : response.header("Content-Encoding").replace("identity", "");
    try (InputStream in = decoded(response.body(), encoding)) {
      int small = Math.min(limit, LoadMemory.SMALL_ANSWER / factor);
      byte[] bytes = in.readNBytes(small + 1);
      if (bytes.length > small && small < limit) {
        long length =
            encoding.isEmpty()
                ? response.response().headers().firstValueAsLong("Content-Length").orElse(limit)
                : limit;
        if (length > limit) {
          throw tooLarge(keys, limit);
        }
        room.resize(factor * length);
        bytes = new SequenceInputStream(new ByteArrayInputStream(bytes), in).readNBytes(limit + 1);
      }
      if (bytes.length > limit) {
        throw tooLarge(keys, limit);
      }
      return bytes;
    } catch (ZipException | EOFException e) {
      throw OriginException.ofOrigin(
          "the body is cut short, or is not valid " + Text.quote(encoding), 0);
    }
  }

  private static OriginException tooLarge(int keys, int limit) throws LoadMemory.NoRoomException {
    if (keys > 1) {
      throw new LoadMemory.NoRoomException(true);
    }
    return OriginException.ofKey("the body is over maxValueSize, which is " + limit + " bytes");
  }

  private static InputStream decoded(InputStream body, String encoding)
      throws IOException, OriginException {
    return switch (encoding) {
      case "" -> body;
      case "gzip", "x-gzip" -> new GZIPInputStream(body);
      case "deflate" -> new InflaterInputStream(body);
      default ->
          throw OriginException.ofOrigin(
              "the body's Content-Encoding is "
                  + Text.quote(encoding)
                  + ", and only gzip and deflate are decoded; set decompress: false to store it as it is",
              0);
    };
  }

  /**
   * The part of the body that holds the value. No message quotes it, as values are never logged.
   */
  private JsonNode json(byte[] body) throws OriginException {
    JsonNode root;
    try {
      root = Json.EXACT.readTree(body);
    } catch (IOException | NumberFormatException e) {
      root = MissingNode.getInstance();
    }
    if (root.isMissingNode()) {
      throw OriginException.ofOrigin(
          "the origin answered HTTP 200 with a body that is not JSON", 0);
    }
    JsonNode error =
        expected.errorField() == null ? MissingNode.getInstance() : root.at(expected.errorField());
    if (error.isContainerNode()
        ? !error.isEmpty()
        : !error.isNull() && !error.asText().matches("|false|0")) {
      throw OriginException.ofOrigin(
          "the origin answered HTTP 200 with an error in " + expected.errorField(), 0);
    }
    JsonNode value = expected.valueAt() == null ? root : root.at(expected.valueAt());
    if (value.isMissingNode()) {
      throw OriginException.ofOrigin("the answer has nothing at " + expected.valueAt(), 0);
    }
    return value;
  }

  private Map<String, byte[]> items(JsonNode all, List<String> keys) throws OriginException {
    Map<String, JsonNode> items = new HashMap<>();
    if (fetch.keyFields().isEmpty() ? !all.isObject() : !all.isArray()) {
      throw OriginException.ofOrigin(
          fetch.keyFields().isEmpty()
              ? "a batch's answer is not an object of values by key; for an array, set batchKey"
              : "a batch's answer is not an array; check valueAt",
          0);
    }
    all.properties().forEach(field -> items.put(field.getKey(), field.getValue()));
    for (JsonNode item : all.isArray() ? all : List.<JsonNode>of()) {
      List<JsonNode> parts = fetch.keyFields().stream().map(item::at).toList();
      if (!item.isNull()
          && !parts.stream().allMatch(part -> part.isValueNode() && !part.isNull())) {
        throw OriginException.ofKey("an item of the answer has no " + fetch.keyFields());
      }
      if (!item.isNull()
          && items.put(cache.keys().join(parts.stream().map(JsonNode::asText).toList()), item)
              != null) {
        throw OriginException.ofKey("the answer has two items for one key");
      }
    }
    // The origin may have ignored the keys, or have taken one for another. Neither is "no such
    // row".
    if (!Set.copyOf(keys).containsAll(items.keySet())) {
      throw OriginException.ofKey("the answer has an item for a key that was not asked for");
    }
    Map<String, byte[]> values = new HashMap<>();
    for (Map.Entry<String, JsonNode> item : items.entrySet()) {
      if (!item.getValue().isNull()) {
        values.put(item.getKey(), bytesOf(item.getValue()));
      }
    }
    return values;
  }

  private byte[] bytesOf(JsonNode value) throws OriginException {
    byte[] bytes;
    try {
      bytes =
          expected.encoding() == HttpFetch.Encoding.JSON ? Json.write(value) : value.binaryValue();
    } catch (IOException e) {
      bytes = null;
    }
    if (bytes == null) {
      throw OriginException.ofOrigin(
          "a value of the answer is not Base64, as valueEncoding says", 0);
    }
    return bytes;
  }

  private OriginException refusal(ResponseStream response) {
    int status = response.status();
    String message =
        "the origin answered HTTP "
            + status
            + (status / 100 == 3 ? "; redirects are not followed" : "");
    if (TOO_LONG.contains(status)) {
      return OriginException.ofLength(message);
    }
    if (status < 500 && !NOT_THE_KEY.contains(status)) {
      return OriginException.ofKey(message);
    }
    return OriginException.ofOrigin(
        message,
        response.response().headers().firstValue("Retry-After").map(this::retryAfterMs).orElse(0L));
  }

  /** Reads seconds or a date. Anything else asks for no pause. */
  private long retryAfterMs(String header) {
    long millis =
        header.matches("\\d+(\\.\\d+)?")
            ? (long) (Double.parseDouble(header) * 1000)
            : HeaderLabels.date(header).map(at -> at - clock.millis()).orElse(0L);
    return Math.max(0, Math.min(MAX_RETRY_AFTER_MS, millis));
  }
}
