package dev.keepwarm.worker.origin.jdbc;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The column that a plan of one scan holds equal to the key, in its only condition. */
record KeyedColumns(JsonNode explained) {
  private static final Pattern BARE =
      Pattern.compile(
          "\\(\\(?(\\w+)\\.(\\w+)(?:\\)::text)? = \\(*\\$1(?:\\)::(?:text|uuid|smallint|integer|bigint))*\\)");

  List<String> of(String alias) {
    JsonNode scan = explained.findValue("Plan");
    return scan.has("Plans")
        ? List.of()
        : Stream.of("Index Cond", "Filter")
            .map(field -> BARE.matcher(scan.path(field).asText()))
            .filter(Matcher::matches)
            .filter(found -> found.group(1).equals(alias))
            .map(found -> found.group(2))
            .toList();
  }
}
