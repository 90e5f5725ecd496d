package dev.keepwarm.worker.gateway;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.worker.http.Reply;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Reads a posted list of keys. The answer is an object of their values in Base64. */
final class BatchRead {
  private static final int MAX_KEYS = 1_000;
  private static final long MAX_BYTES = 16L << 20;

  private BatchRead() {}

  /** Each distinct key once, in the order given. */
  static List<String> keysIn(byte[] body) {
    JsonNode list;
    try {
      list = Json.EXACT.readTree(body);
    } catch (IOException e) {
      throw notAList();
    }
    if (!list.isArray()) {
      throw notAList();
    }
    if (list.size() > MAX_KEYS) {
      throw new RefusedException(413, "a request may ask for " + MAX_KEYS + " keys");
    }
    Set<String> keys = new LinkedHashSet<>();
    for (JsonNode key : list) {
      if (!key.isTextual() && !key.isIntegralNumber()) {
        throw notAList();
      }
      keys.add(key.asText());
    }
    return List.copyOf(keys);
  }

  private static RefusedException notAList() {
    return new RefusedException(400, "expected a JSON array of keys, such as [\"41\", \"42\"]");
  }

  /** A key that has neither a value nor "no such row" gives the whole its answer. */
  static Reply join(List<String> keys, List<Reply> replies) {
    ObjectNode answer = Json.MAPPER.createObjectNode();
    long bytes = 0;
    for (int i = 0; i < keys.size(); i++) {
      Reply reply = replies.get(i);
      if (reply.status() != 200 && reply.status() != 404) {
        return reply;
      }
      answer.set(
          keys.get(i), reply.status() == 200 ? answer.binaryNode(reply.body()) : answer.nullNode());
      bytes += reply.body().length;
    }
    if (bytes > MAX_BYTES) {
      throw new RefusedException(413, "the values have over 16 MiB between them, so ask for fewer");
    }
    return Reply.json(200, answer);
  }
}
