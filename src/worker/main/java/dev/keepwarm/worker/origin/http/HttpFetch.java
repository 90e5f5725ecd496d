package dev.keepwarm.worker.origin.http;

import com.fasterxml.jackson.core.JsonPointer;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.worker.config.Fetch;
import dev.keepwarm.worker.origin.LabelNames;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A {@code GET}, or with a body a {@code POST}.
 *
 * @param keyFields for a batch: where each part of an item's key is; empty if items are named by
 *     their keys
 */
record HttpFetch(
    PathTemplate path,
    @Nullable BodyTemplate body,
    boolean batch,
    List<JsonPointer> keyFields,
    Answer answer,
    LabelNames labels)
    implements Fetch {
  /** Stands for a batch's keys. */
  static final String KEYS = "keys";

  /**
   * What a good HTTP answer looks like, and what of it is the value.
   *
   * @param raw whether a compressed body is stored as it came
   */
  record Answer(
      @Nullable String contentType,
      boolean json,
      boolean notEmpty,
      @Nullable JsonPointer errorField,
      Set<Integer> absentStatuses,
      @Nullable JsonPointer valueAt,
      Encoding encoding,
      boolean raw) {}

  /** How a value stands inside a JSON answer. */
  enum Encoding {
    JSON,
    BASE64
  }

  @Override
  public boolean isBatch() {
    return batch;
  }

  @Override
  public boolean isConditional() {
    return !batch && body == null;
  }

  @Override
  public boolean isAbsentByStatus() {
    return !answer.absentStatuses().isEmpty();
  }

  @Override
  public void check(KeyRules keys, String key) {
    var unused = path.expand(batch ? Map.of() : keys.parameters(key), List.of(key));
  }
}
