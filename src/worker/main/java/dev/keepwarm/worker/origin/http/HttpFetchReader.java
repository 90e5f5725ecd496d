package dev.keepwarm.worker.origin.http;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.core.JsonPointer;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.worker.config.YamlNode;
import dev.keepwarm.worker.origin.LabelNames;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;

/** Reads the settings of a cache whose origin is HTTP. */
final class HttpFetchReader {

  private HttpFetchReader() {}

  static HttpFetch read(YamlNode cache, KeyRules keys, Set<String> parameters, LabelNames labels) {
    boolean batch =
        !parameters.contains(HttpFetch.KEYS)
            && Stream.of("path", "body")
                .anyMatch(
                    name ->
                        requireNonNullElse(cache.get(name).textOrNull(), "").contains("{keys}"));
    Set<String> allowed = batch ? Set.of(HttpFetch.KEYS) : parameters;
    for (String name :
        batch ? List.of("absentStatuses") : List.of("batchKey", "batchSize", "batchWait")) {
      if (cache.get(name).isSet()) {
        throw cache
            .get(name)
            .mistake(
                batch
                    ? "does not apply to a batch, where a key with no item has no row"
                    : "needs {keys} in the path, or {{keys}} in the body");
      }
    }
    if (cache.get("bodyType").isSet()) {
      cache.get("body").require();
    }
    List<JsonPointer> keyFields =
        cache.get("batchKey").items().stream()
            .map(item -> item.as(HttpFetchReader::pointer))
            .toList();
    if (!keyFields.isEmpty() && keyFields.size() != keys.partNames().size()) {
      throw cache.get("batchKey").mistake("expected a field for each of " + keys.partNames());
    }
    String bodyType =
        requireNonNullElse(cache.get("bodyType").textOrNull(), "application/json").strip();
    return new HttpFetch(
        cache.get("path").as(path -> new PathTemplate(path.strip(), allowed)),
        cache.get("body").asOrNull(body -> new BodyTemplate(body, bodyType, allowed)),
        batch,
        keyFields,
        answer(cache, batch),
        labels);
  }

  private static HttpFetch.Answer answer(YamlNode cache, boolean batch) {
    YamlNode expect = cache.get("expect");
    JsonPointer errorField = expect.get("errorField").asOrNull(HttpFetchReader::pointer);
    JsonPointer valueAt = cache.get("valueAt").asOrNull(HttpFetchReader::pointer);
    boolean needsJson = batch || errorField != null || valueAt != null;
    boolean json = expect.get("json").flag(needsJson);
    if (needsJson && !json) {
      throw expect.get("json").mistake("cannot be off with a batch, errorField or valueAt");
    }
    boolean raw = !cache.get("decompress").flag(true);
    if (raw && json) {
      throw cache.get("decompress").mistake("cannot be off for an answer that is read as JSON");
    }
    HttpFetch.Encoding encoding = cache.get("valueEncoding").choice(HttpFetch.Encoding.JSON);
    if (cache.get("valueEncoding").isSet()
        && (batch ? cache.get("batchKey").isSet() : valueAt == null)) {
      throw cache.get("valueEncoding").mistake("needs a batch with no batchKey, or valueAt");
    }
    YamlNode statuses = cache.get("absentStatuses");
    return new HttpFetch.Answer(
        expect.get("contentType").asOrNull(HttpFetchReader::mediaType),
        json,
        expect.get("notEmpty").flag(expect.isSet()),
        errorField,
        statuses.isSet()
            ? statuses.items().stream()
                .map(item -> item.as(HttpFetchReader::status))
                .collect(toSet())
            : batch || (valueAt != null && cache.get("body").isSet()) ? Set.of() : Set.of(404, 410),
        valueAt,
        encoding,
        raw);
  }

  /** A field's name, or a JSON Pointer such as {@code /data/product}. */
  private static JsonPointer pointer(String typed) {
    String text = typed.strip();
    if (text.isEmpty() || (!text.startsWith("/") && text.matches(".*[./\\[$].*"))) {
      throw new IllegalArgumentException(
          "expected a field's name, or a path to one such as /data/product");
    }
    return text.startsWith("/")
        ? JsonPointer.compile(text)
        : JsonPointer.empty().appendProperty(text);
  }

  private static String mediaType(String typed) {
    if (!typed.strip().matches("[\\w.+-]+/([\\w.+-]+|\\*)")) {
      throw new IllegalArgumentException(
          "expected a type such as application/json or image/*, with no parameters");
    }
    return typed.strip().toLowerCase(Locale.ROOT);
  }

  private static int status(String typed) {
    if (!typed.strip().matches("(?!200)[234]\\d\\d")) {
      throw new IllegalArgumentException(
          "expected an HTTP status from 201 to 499, but found " + Text.quote(typed));
    }
    return Integer.parseInt(typed.strip());
  }
}
