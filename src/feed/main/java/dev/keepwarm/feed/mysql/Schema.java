package dev.keepwarm.feed.mysql;

import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Text;
import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Relation;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Asks a server's catalogue each question once. */
final class Schema {
  private static final Set<Integer> MISSING = Set.of(1049, 1102, 1103, 1109, 1146);
  private static final Set<Integer> UNREADABLE = Set.of(1044, 1142, 1143, 1345, 1356);

  /** What a name means. Only a table has attributes and foreign keys. */
  record Definition(
      Relation relation,
      ChangeLog.Version version,
      List<Attribute> attributes,
      List<ForeignKey> foreignKeys,
      boolean isHidden) {}

  final Session session;
  private final boolean logsWholeRows;
  private final Map<Name, Long> replacements;
  private final Consumer<Name> watch;
  private final Map<Name, Definition> definitions = new HashMap<>();
  private final Map<Name, Boolean> functions = new HashMap<>();

  /**
   * @param replacements how often each view has been seen to be replaced
   * @param watch hears each name that an answer rests on
   */
  Schema(
      Session session, boolean logsWholeRows, Map<Name, Long> replacements, Consumer<Name> watch) {
    this.session = session;
    this.logsWholeRows = logsWholeRows;
    this.replacements = replacements;
    this.watch = watch;
  }

  Definition of(Name name) throws SQLException {
    Definition known = definitions.get(name);
    if (known == null) {
      watch.accept(name);
      known = read(name);
      definitions.put(name, known);
    }
    return known;
  }

  void forget(Predicate<Name> changed) {
    definitions.keySet().removeIf(changed);
  }

  private Definition read(Name name) throws SQLException {
    Map<String, String> shown;
    try {
      shown = session.rows("show create table " + name).get(0);
    } catch (SQLException e) {
      boolean isHidden = UNREADABLE.contains(e.getErrorCode());
      if (!isHidden && !MISSING.contains(e.getErrorCode())) {
        throw e;
      }
      return opaque(
          isHidden
              ? "this user cannot see the definition of "
                  + name
                  + ", if there is one; "
                  + grantOf(name)
              : "the database has no such table as " + name,
          isHidden);
    }
    List<Attribute> attributes =
        session.rows(Attribute.QUERY, name.schema(), name.name()).stream()
            .map(Attribute::of)
            .toList();
    List<String> engines =
        session.query(
            "select concat_ws(' ', engine, table_type) from information_schema.tables where table_schema = ? and table_name = ?",
            row -> row.getString(1),
            name.schema(),
            name.name());
    if (attributes.isEmpty() || engines.isEmpty()) {
      // The information schema passes over a table that is locked.
      throw new SQLException(name + " is being altered");
    }
    String view = shown.get("create view");
    if (engines.get(0).matches(".*SYSTEM VIEW|PERFORMANCE_SCHEMA.*")) {
      return opaque("its query reads " + name + ", whose changes are not in the log", false);
    }
    return view != null
        ? view(name, new Words(view), attributes)
        : table(
            name, new Words(shown.getOrDefault("create table", "")), attributes, engines.get(0));
  }

  String grantOf(Name name) {
    return "run GRANT SELECT, SHOW VIEW ON " + name + " TO " + session.user + ";";
  }

  private static Definition opaque(String why, boolean isHidden) {
    return new Definition(
        new Relation.Opaque(why),
        new ChangeLog.Version("", "", ""),
        List.of(),
        List.of(),
        isHidden);
  }

  private Definition view(Name name, Words shown, List<Attribute> attributes) {
    int end = shown.size() - (shown.is(shown.size() - 1, "option") ? 4 : 0);
    Relation.View view =
        new Relation.View(
            shown.between(shown.find(shown.find(0, "view"), "as") + 1, end),
            attributes.stream().map(Attribute::name).toList());
    return new Definition(
        view,
        new ChangeLog.Version(Text.stamp(name, view), "", "", replacements.getOrDefault(name, 0L)),
        List.of(),
        List.of(),
        false);
  }

  private Definition table(Name name, Words shown, List<Attribute> attributes, String engine) {
    List<Column> columns = attributes.stream().map(Attribute::column).toList();
    boolean logsAll = logsWholeRows || columns.stream().noneMatch(Column::inPrimaryKey);
    return new Definition(
        new Table(
            name.id(),
            name.toString(),
            columns,
            columns.stream()
                .filter(column -> logsAll || column.inPrimaryKey())
                .filter(column -> !column.generated())
                .map(Column::name)
                .collect(toSet()),
            List.of(name.id()),
            engine.equals("InnoDB BASE TABLE") ? null : name + " is not a plain InnoDB table"),
        new ChangeLog.Version(
            Text.stamp(name, attributes.stream().map(Attribute::definition).toList()), "", ""),
        attributes,
        ForeignKey.allOf(name, shown, session.dialect),
        false);
  }

  /** Whether the default database has a stored function of this name. */
  boolean hasFunction(String function) throws SQLException {
    Name name = new Name(session.dialect.folded(session.database), function);
    Boolean known = functions.get(name);
    if (known == null) {
      watch.accept(name);
      known =
          !session
              .rows(
                  "select 1 from information_schema.routines where routine_schema = ? and routine_name = ? and routine_type = 'FUNCTION'",
                  name.schema(),
                  function)
              .isEmpty();
      functions.put(name, known);
    }
    return known;
  }
}
