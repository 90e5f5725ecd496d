package dev.keepwarm.worker.origin.jdbc;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Spelling;
import java.sql.Types;
import java.text.CollationKey;
import java.text.Collator;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Keys that are different text, but that a database may take for the same. */
final class KeyAliases {
  private KeyAliases() {}

  /**
   * Splits a batch so that no two keys in a group differ only in case, accents, spaces or the way a
   * number is written.
   */
  static List<List<String>> apart(List<String> keys, KeyRules rules) {
    if (keys.size() == 1) {
      return List.of(keys);
    }
    Collator loose = Collator.getInstance(Locale.ROOT);
    loose.setStrength(Collator.PRIMARY);
    loose.setDecomposition(Collator.FULL_DECOMPOSITION);
    Map<CollationKey, Integer> seen = new HashMap<>();
    Map<Integer, List<String>> groups = new TreeMap<>();
    for (String key : keys) {
      String folded =
          rules.partNames().stream()
              .map(rules.parameters(key)::get)
              .map(Spelling::fold)
              .collect(joining("~"));
      // The collator ignores hyphens, which databases do not.
      groups
          .computeIfAbsent(
              seen.merge(loose.getCollationKey(folded.replace('-', '~')), 1, Integer::sum),
              unused -> new ArrayList<>())
          .add(key);
    }
    return List.copyOf(groups.values());
  }

  /** Whether {@link #apart} knows how equal values of this type can differ in their text. */
  static boolean areKnown(int type, String typeName) {
    return (type != Types.OTHER && type != Types.ARRAY && type != Types.STRUCT)
        || typeName.matches("(?i)uuid|(.*\\W)?citext\\W?|inet");
  }

  /** Whether this is the only way to spell its value in a column of this type. */
  static boolean isOnlySpelling(String part, String typeName, SqlDialect dialect) {
    if (typeName.matches("(tiny|small|medium|big)?(int|serial)(eger|[248])?( unsigned)?")) {
      return part.matches("0|-?[1-9]\\d{0,17}");
    }
    return typeName.equals("uuid")
        ? part.matches("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
        : dialect == SqlDialect.POSTGRESQL && typeName.matches("text|varchar");
  }
}
