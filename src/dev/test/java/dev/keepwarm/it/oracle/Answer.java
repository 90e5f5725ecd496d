package dev.keepwarm.it.oracle;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** Brings the database's answer and a cached value to one form: the rows' texts, sorted. */
final class Answer {
  static final ObjectMapper JSON = new ObjectMapper();

  private Answer() {}

  static List<String> of(Query query, List<String> rows) {
    return rows.stream()
        // With result: column, a null is "no such row".
        .filter(row -> query.isList() || Objects.nonNull(row))
        .sorted(Comparator.nullsFirst(Comparator.naturalOrder()))
        .toList();
  }

  /** Of a value in Redis, or of null for "no such row". */
  static List<String> cached(Query query, String value) {
    if (value == null) {
      return List.of();
    } else if (!query.isList()) {
      return List.of(value);
    }
    List<String> rows = new ArrayList<>();
    parse(value).forEach(row -> rows.add(row.required("v").textValue()));
    return of(query, rows);
  }

  static JsonNode parse(String json) {
    try {
      return JSON.readTree(json);
    } catch (JsonProcessingException e) {
      throw new IllegalStateException("Not JSON: " + json, e);
    }
  }
}
