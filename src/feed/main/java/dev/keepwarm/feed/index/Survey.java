package dev.keepwarm.feed.index;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Dialect;
import dev.keepwarm.feed.reads.Lookup;
import dev.keepwarm.feed.reads.Table;
import dev.keepwarm.feed.reads.Term;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The one further statement of a load, which finds the tokens that each of its values is to be
 * listed under. A lookup needs none for the rows whose changes spell the key.
 */
final class Survey {
  /** A value that reads more rows through one lookup, or needs more tokens, is not tracked. */
  static final int MAX_ROWS = 1_000;

  private static final int MAX_TOKENS = 4_000;

  /** Where a part of the key goes, by its number. No statement can hold this character. */
  private static final Pattern PART = Pattern.compile("\0(\\d+)\0");

  /** What one key needs of a lookup: to hear of the rows that arrive, or of those that leave. */
  private record Need(Lookup lookup, boolean arrivals, boolean leavings) {}

  /** One kind of row in the answer. */
  private sealed interface Asked {}

  private record Values(Lookup.Match match) implements Asked {}

  private record Rows(Lookup lookup) implements Asked {}

  private record Excess(Lookup lookup) implements Asked {}

  /** A key's tokens, or the table of which it reads too much. */
  record Found(Map<Long, Set<String>> byTable, @Nullable Table crowded) {
    Set<String> tokens() {
      return byTable.values().stream().flatMap(Set::stream).collect(toSet());
    }
  }

  private final List<String> names;
  private final Function<String, Map<String, String>> parts;
  private final Dialect dialect;
  private final Map<String, List<Need>> needs = new LinkedHashMap<>();
  private final List<Asked> asked = new ArrayList<>();

  /** The columns to read of each lookup's rows. Each comes after those that it is joined to. */
  private final Map<Lookup, Set<Column>> read = new LinkedHashMap<>();

  Survey(List<Lookup> lookups, KeyRules rules, List<String> keys, Dialect dialect) {
    this(
        lookups,
        List.copyOf(rules.parameterNames()),
        keys,
        rules::parameters,
        lookup -> KeyRoute.of(lookup, rules),
        dialect);
  }

  /** For one run of a statement with these parameters. Its only key is the empty one. */
  Survey(List<Lookup> lookups, Map<String, String> parameters, Dialect dialect) {
    this(
        lookups,
        List.copyOf(parameters.keySet()),
        List.of(""),
        key -> parameters,
        lookup -> Optional.empty(),
        dialect);
  }

  private Survey(
      List<Lookup> lookups,
      List<String> names,
      List<String> keys,
      Function<String, Map<String, String>> parts,
      Function<Lookup, Optional<KeyRoute>> routes,
      Dialect dialect) {
    this.names = names;
    this.parts = parts;
    this.dialect = dialect;
    Set<Need> all = new LinkedHashSet<>();
    for (Lookup lookup : lookups) {
      Optional<KeyRoute> route = routes.apply(lookup);
      for (String key : keys) {
        Optional<KeyRoute> leading = route.filter(each -> each.leadsTo(parts.apply(key)));
        Need need =
            new Need(
                lookup,
                leading.isEmpty(),
                !lookup.table().logs(leading.map(KeyRoute::columns).orElse(lookup.columns())));
        if (need.arrivals() || need.leavings()) {
          needs.computeIfAbsent(key, first -> new ArrayList<>()).add(need);
          all.add(need);
        }
      }
    }
    all.forEach(this::include);
    read.keySet().forEach(lookup -> ask(new Excess(lookup)));
  }

  private void include(Need need) {
    if (need.arrivals()) {
      need.lookup().matches().forEach(match -> ask(new Values(match)));
      includeSources(need.lookup());
    }
    if (need.leavings()) {
      ask(new Rows(need.lookup()));
      include(need.lookup(), need.lookup().table().identity());
    }
  }

  private void include(Lookup lookup, List<Column> columns) {
    if (!read.containsKey(lookup)) {
      includeSources(lookup);
    }
    read.computeIfAbsent(lookup, first -> new LinkedHashSet<>()).addAll(columns);
  }

  private void includeSources(Lookup lookup) {
    for (Lookup.Match match : lookup.matches()) {
      for (Term term : match.terms()) {
        if (term instanceof Term.Joined joined) {
          joined.rows().forEach(source -> include(source, List.of(joined.column())));
        }
      }
    }
  }

  private void ask(Asked what) {
    if (!asked.contains(what)) {
      asked.add(what);
    }
  }

  /** Those that need it. */
  List<String> keys() {
    return List.copyOf(needs.keySet());
  }

  /** Each row has the number of its key, that of its kind, and then texts. */
  Indexer.Answer ask(Asker site) throws SQLException {
    List<Map<String, String>> keys = keys().stream().map(parts).toList();
    String ofAKey = ofAKey();
    if (dialect.hasLateral()) {
      return site.ask(
          "select k.i, x.* from (values %s) k(i%s), lateral (%s) x"
              .formatted(
                  IntStream.range(0, keys.size())
                      .mapToObj(i -> "(" + i + ", ?".repeat(names.size()) + ")")
                      .collect(joining(", ")),
                  IntStream.range(0, names.size()).mapToObj(i -> ", p" + i).collect(joining()),
                  PART.matcher(ofAKey).replaceAll("k.p$1")),
          keys.stream().flatMap(key -> names.stream().map(key::get)).toList());
    }
    List<String> used =
        PART.matcher(ofAKey)
            .results()
            .map(part -> names.get(Integer.parseInt(part.group(1))))
            .toList();
    String bound = PART.matcher(ofAKey).replaceAll("?");
    return site.ask(
        IntStream.range(0, keys.size())
            .mapToObj(i -> "select " + i + ", x.* from (" + bound + ") x")
            .collect(joining(" union all ")),
        keys.stream().flatMap(key -> used.stream().map(key::get)).toList());
  }

  private String ofAKey() {
    int width =
        read.keySet().stream()
            .filter(lookup -> asked.contains(new Rows(lookup)))
            .mapToInt(lookup -> lookup.table().identity().size())
            .max()
            .orElse(1);
    return (read.isEmpty()
            ? ""
            : read.keySet().stream().map(this::rowsOf).collect(joining(", ", "with ", " ")))
        + asked.stream().flatMap(what -> selects(what, width)).collect(joining(" union all "));
  }

  private String rowsOf(Lookup lookup) {
    return "%s as (select %s from %s t where %s limit %d)"
        .formatted(
            nameOf(lookup),
            requireNonNull(read.get(lookup)).stream().map(this::nameOf).collect(joining(", ")),
            lookup.table().name(),
            lookup.matches().stream().map(this::condition).collect(joining(" and ")),
            MAX_ROWS + 1);
  }

  private String condition(Lookup.Match match) {
    List<Source> sources = sourcesOf(match);
    return nameOf(match.column())
        + " in ("
        + (sources.stream().allMatch(source -> source.from().isEmpty())
            ? sources.stream().map(Source::value).collect(joining(", "))
            : sources.stream()
                .map(source -> "select " + source.value() + " as v" + source.from())
                // MySQL would run a bare union again for each row.
                .collect(joining(" union all ", "select v from (", ") s")))
        + ")";
  }

  private record Source(String value, String from) {}

  private List<Source> sourcesOf(Lookup.Match match) {
    List<Source> sources = new ArrayList<>();
    for (Term term : match.terms()) {
      if (term instanceof Term.Joined joined) {
        joined.rows().forEach(rows -> sources.add(new Source(nameOf(joined.column()), from(rows))));
      } else if (term instanceof Term.Constant constant) {
        String sql = constant.sql();
        for (String part : constant.parts()) {
          sql = sql.replaceFirst("\\?", "\0" + names.indexOf(part) + "\0");
        }
        sources.add(new Source(dialect.cast(sql, match.column()), ""));
      }
    }
    return sources;
  }

  private Stream<String> selects(Asked what, int width) {
    int kind = asked.indexOf(what);
    if (what instanceof Values values) {
      return sourcesOf(values.match()).stream()
          .map(
              source ->
                  select(
                      kind,
                      List.of(dialect.textOf(source.value(), values.match().column())),
                      width,
                      source.from()));
    }
    if (what instanceof Rows rows) {
      List<String> texts =
          rows.lookup().table().identity().stream()
              .map(column -> dialect.textOf(nameOf(column), column))
              .toList();
      return Stream.of(select(kind, texts, width, from(rows.lookup())));
    }
    return Stream.of(
        select(
            kind,
            List.of(),
            width,
            from(((Excess) what).lookup()) + " having count(*) > " + MAX_ROWS));
  }

  private String select(int kind, List<String> texts, int width, String from) {
    return "select distinct "
        + kind
        + " as kind"
        + IntStream.range(0, width)
            .mapToObj(i -> ", " + (i < texts.size() ? texts.get(i) : "''") + " as t" + i)
            .collect(joining())
        + from;
  }

  private String from(Lookup lookup) {
    return " from " + nameOf(lookup) + " t";
  }

  private String nameOf(Lookup lookup) {
    return "r" + List.copyOf(read.keySet()).indexOf(lookup);
  }

  private String nameOf(Column column) {
    return "t." + dialect.quote(column.name());
  }

  /** Reads the statement's answer. */
  Map<String, Found> read(List<List<@Nullable String>> answer) {
    Map<String, List<List<@Nullable String>>> byKey =
        answer.stream().collect(groupingBy(row -> row.get(0)));
    Map<String, Found> found = new HashMap<>();
    List<String> keys = keys();
    for (int i = 0; i < keys.size(); i++) {
      Map<Asked, List<List<String>>> rows = new HashMap<>();
      for (List<@Nullable String> row : byKey.getOrDefault(Integer.toString(i), List.of())) {
        // A null equals nothing, and is in no primary key.
        if (!row.contains(null)) {
          rows.computeIfAbsent(asked.get(Integer.parseInt(row.get(1))), first -> new ArrayList<>())
              .add(row.stream().skip(2).map(Objects::requireNonNull).toList());
        }
      }
      found.put(keys.get(i), tokens(requireNonNull(needs.get(keys.get(i))), rows));
    }
    return found;
  }

  private Found tokens(List<Need> own, Map<Asked, List<List<String>>> rows) {
    for (Lookup lookup : read.keySet()) {
      if (rows.containsKey(new Excess(lookup))) {
        return new Found(Map.of(), lookup.table());
      }
    }
    Map<Long, Set<String>> byTable = new HashMap<>();
    for (Need need : own) {
      Lookup lookup = need.lookup();
      Table table = lookup.table();
      Set<String> tokens = byTable.computeIfAbsent(table.id(), first -> new HashSet<>());
      if (need.leavings()) {
        rows.getOrDefault(new Rows(lookup), List.of())
            .forEach(row -> tokens.add(Tokens.of(table, table.identity(), row)));
      }
      if (need.arrivals()) {
        List<Set<String>> values =
            lookup.matches().stream()
                .map(match -> rows.getOrDefault(new Values(match), List.of()))
                .map(all -> all.stream().map(row -> row.get(0)).collect(toSet()))
                .toList();
        if (values.stream().mapToDouble(Set::size).reduce(1, (a, b) -> a * b) > MAX_TOKENS) {
          return new Found(Map.of(), table);
        }
        Tokens.combinations(values)
            .forEach(each -> tokens.add(Tokens.of(table, lookup.columns(), each)));
      }
      if (byTable.values().stream().mapToInt(Set::size).sum() > MAX_TOKENS) {
        return new Found(Map.of(), table);
      }
    }
    return new Found(byTable, null);
  }
}
