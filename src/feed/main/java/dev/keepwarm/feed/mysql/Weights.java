package dev.keepwarm.feed.mysql;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.feed.reads.Equality;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Asks the server what texts have in common under one collation: their weights. */
final class Weights {
  private static final int TEXTS_A_QUERY = 200;
  private static final List<String> ASCII =
      IntStream.rangeClosed(' ', '~').mapToObj(Character::toString).toList();

  private final Session session;
  private final String collation;
  private final Map<String, String> characters;

  /** Whether printable ASCII weighs what its characters do, which saves a query. */
  private final boolean addsUp;

  Weights(Session session, String collation) throws SQLException {
    this.session = session;
    this.collation = collation;
    characters = ask(ASCII);
    String a = MySqlDialect.collated("char(a.n)", collation);
    String b = MySqlDialect.collated("char(b.n)", collation);
    addsUp =
        session
            .rows(
                "with recursive c(n) as (select 32 union all select n + 1 from c where n < 126) select 1 from c a, c b where weight_string(concat(%1$s, %2$s)) <> concat(weight_string(%1$s), weight_string(%2$s)) limit 1"
                    .formatted(a, b))
            .isEmpty();
  }

  /** By text, as {@link MySqlDialect#textOf} gives them. */
  Map<String, String> of(Collection<String> texts) throws SQLException {
    Map<String, String> weights = new HashMap<>();
    List<String> others = new ArrayList<>();
    for (String text : texts) {
      if (addsUp && text.chars().allMatch(c -> c >= ' ' && c <= '~')) {
        weights.put(
            text,
            text.chars().mapToObj(c -> characters.get(ASCII.get(c - ' '))).collect(joining()));
      } else {
        others.add(text);
      }
    }
    for (int from = 0; from < others.size(); from += TEXTS_A_QUERY) {
      weights.putAll(ask(others.subList(from, Math.min(others.size(), from + TEXTS_A_QUERY))));
    }
    String space = requireNonNull(characters.get(" "));
    weights.replaceAll((text, weight) -> Equality.withoutEnding(weight, space));
    return weights;
  }

  private Map<String, String> ask(List<String> texts) throws SQLException {
    String one = "hex(weight_string(" + MySqlDialect.collated("?", collation) + "))";
    return session
        .query(
            "select " + String.join(", ", Collections.nCopies(texts.size(), one)),
            row -> {
              Map<String, String> weights = new HashMap<>();
              for (int i = 0; i < texts.size(); i++) {
                weights.put(texts.get(i), row.getString(i + 1));
              }
              return weights;
            },
            texts.toArray(String[]::new))
        .get(0);
  }
}
