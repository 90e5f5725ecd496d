package dev.keepwarm.it.oracle;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.it.oracle.Table.Trait;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Makes random changes, and keeps the statements that had an effect. */
final class Changes {
  /** What may leave old values in Redis for a short while. */
  enum Upheaval {
    ENUM_LABEL,
    VIEW,
    TRUNCATE,
    ATTRIBUTE,
    FLOOD,
    GAP,
    /** This and the rest are MySQL's alone. The session logs statements in place of rows. */
    STATEMENTS,
    SWAP,
    COLUMN_ORDER;

    /** In the order in which a run meets them. Even a short one on MySQL logs statements. */
    static List<Upheaval> drawn(Dice dice) {
      List<Upheaval> all =
          dice.shuffled(
              dice.isMySql()
                  ? List.of(VIEW, TRUNCATE, FLOOD, GAP, SWAP, COLUMN_ORDER)
                  : List.of(ENUM_LABEL, VIEW, TRUNCATE, ATTRIBUTE, FLOOD, GAP));
      all.addAll(0, dice.isMySql() ? List.of(STATEMENTS) : List.of());
      return all;
    }
  }

  private final Schema schema;
  private final Database db;
  private final Dice dice;
  private final List<String> log = new ArrayList<>();
  private List<Table> tables = List.of();
  private int attribute;

  Changes(Schema schema, Database db, Dice dice) {
    this.schema = schema;
    this.db = db;
    this.dice = dice;
  }

  /** Starts a round, which keeps to so many tables, so that most values outlive it. */
  void startRound(int count) {
    log.clear();
    tables = dice.shuffled(schema.tables).subList(0, count);
    if (dice.isMySql() && dice.chance(60)) {
      tables.set(
          0,
          schema.with(
              dice.pick(List.of(Trait.PARENT, Trait.PARENT, Trait.OFFSPRING, Trait.TRIGGERING))));
    }
  }

  List<String> log() {
    return List.copyOf(log);
  }

  /** One statement by itself, or a transaction that is committed or rolled back. */
  void transaction() throws SQLException {
    if (dice.chance(60)) {
      row();
    } else {
      begin(2);
      run(dice.chance(80) ? "commit" : "rollback");
    }
  }

  /** Leaves a transaction of about so many changes open. It locks no reader out. */
  void begin(int changes) throws SQLException {
    run("begin");
    for (int i = 0; i < changes; i++) {
      if (dice.chance(20)) {
        run("savepoint s");
        row();
        run(dice.oneOf("rollback to s", "release savepoint s"));
      }
      row();
    }
  }

  void commit() throws SQLException {
    run("commit");
  }

  void make(Upheaval upheaval) throws SQLException {
    switch (upheaval) {
      case ENUM_LABEL -> {
        // Two labels trade names, so every key stays valid.
        String rename = "alter type mood rename value '%s' to '%s'";
        String one = Kind.ENUM.plain(dice.below(3));
        String other = Kind.ENUM.plain(3 + dice.below(5));
        run(
            String.join(
                "; ",
                rename.formatted(one, "aside"),
                rename.formatted(other, one),
                rename.formatted("aside", other)));
      }
      case VIEW -> replaceView();
      case TRUNCATE -> {
        Table table = unrelatedTable();
        boolean partition =
            table.trait() == Trait.PARTITIONED && !dice.isMySql() && dice.chance(50);
        run("truncate " + (partition ? table.partition(0) : table.name()));
        run(table.insert(30, dice));
      }
      case ATTRIBUTE ->
          run(
              "alter type dimensions rename attribute %s to width%d"
                  .formatted(attribute == 0 ? "width" : "width" + attribute, ++attribute));
      case FLOOD -> {
        Table table = schema.with(Trait.CHILD);
        run("begin");
        run(
            "insert into %s (id) select i from %s"
                .formatted(table.name(), Table.series(100_000, 110_500, dice)));
        row(table);
        run("delete from %s where id >= 100000".formatted(table.name()));
        row(table);
        run("commit");
        db.run((dice.isMySql() ? "analyze table " : "vacuum ") + table.name());
      }
      case GAP -> {
        for (String sender : db.senders()) {
          run(
              (dice.isMySql() ? "kill %s" : "select pg_terminate_backend(%s, 10000)")
                  .formatted(sender));
        }
      }
      case STATEMENTS -> {
        run("set session binlog_format = STATEMENT");
        for (Trait trait : List.of(Trait.TRIGGERING, Trait.PARENT, Trait.PLAIN)) {
          row(schema.with(trait));
        }
        run("set session binlog_format = ROW");
      }
      case SWAP -> {
        Table table = unrelatedTable();
        run("create table fresh like " + table.name());
        run(table.insert(30, dice).replace(table.name() + " (", "fresh ("));
        run("rename table %1$s to aside, fresh to %1$s".formatted(table.name()));
        run("drop table aside");
      }
      case COLUMN_ORDER ->
          run("alter table %s modify label varchar(20) first".formatted(dice.pick(tables).name()));
    }
  }

  private Table unrelatedTable() {
    return dice.pick(
        schema.tables.stream()
            .filter(t -> !isCrowd(t) && t.trait().compareTo(Trait.PARENT) < 0)
            .toList());
  }

  /** The new view also reads a table that the old one may not have. */
  private void replaceView() throws SQLException {
    Relation view = dice.pick(List.copyOf(schema.views.keySet()));
    Source old = new Source(view.named("(" + schema.views.get(view) + ")"), "old", dice.dialect);
    Table table = dice.pick(schema.tables.stream().filter(t -> !isCrowd(t)).toList());
    Conditions conditions = new Conditions(dice);
    run(
        "create or replace view %s as select old.* from %s where %s or old.n in (select n from %s limit_to where %s)"
            .formatted(
                view.sql(),
                old,
                conditions.filter(old),
                table.name(),
                conditions.pinned(new Source(table.relation(), "limit_to", dice.dialect))));
  }

  private void row() throws SQLException {
    row(dice.pick(tables));
  }

  private void row(Table table) throws SQLException {
    int roll = dice.below(100);
    for (int tries = 0; tries < 20; tries++) {
      String sql = isCrowd(table) && dice.chance(60) ? ofCrowd(table) : statement(table, roll);
      if (db.run(sql) > 0) {
        log.add(sql);
        return;
      }
    }
  }

  private String statement(Table table, int roll) {
    String name = table.name();
    String row = matching(table.key(), values(table));
    String update = "update " + name + " set %s where %s";
    List<Column> others = table.writable().subList(table.key().size(), table.writable().size());
    Column column = dice.pick(others);
    String assignment = column.name() + " = " + table.value(column, dice);
    if (roll < 18) {
      return table.insert(1, dice);
    } else if (roll < 33) {
      return "delete from " + name + " where " + row;
    } else if (roll < 50) {
      return update.formatted("label = " + Table.label(dice), row);
    } else if (roll < 74) {
      return update.formatted(assignment, row);
    } else if (roll < 80) {
      return update.formatted(column.name() + " = null", row);
    } else if (roll < 85) {
      return update.formatted(
          assignment,
          column.name() + " is null and id <= " + table.value(table.key().get(0), dice));
    } else if (roll < 88 && table.trait() == Trait.IDENTITY_INDEX) {
      return update.formatted("serial = default, " + assignment, row);
    }
    List<String> key = values(table);
    if (dice.isMySql()) {
      return update.formatted(matching(table.key(), key).replace(" and ", ", "), row);
    }
    return update.formatted(
        "(%s) = row(%s)".formatted(Table.names(table.key()), String.join(", ", key)),
        "%s and not exists (select from %s where %s)"
            .formatted(row, name, matching(table.key(), key)));
  }

  /** One row of the large group, or all of them. */
  private String ofCrowd(Table table) {
    Column group = table.columns().get(1);
    String move =
        "update %s set %s = %s".formatted(table.name(), group.name(), group.kind().literal(dice));
    // Often one of the last, which a tracker that stops counting has not seen.
    int fromEnd = 1 + dice.below(dice.chance(70) ? Table.CROWD / 12 : Table.CROWD);
    String row = " where id = " + (Table.FIRST_OF_CROWD + Table.CROWD - fromEnd);
    return dice.oneOf(
        "update " + table.name() + " set label = " + Table.label(dice) + ", n = 7 - n" + row,
        "delete from " + table.name() + row,
        move + row,
        move + row,
        move + " where id >= " + Table.FIRST_OF_CROWD);
  }

  private List<String> values(Table table) {
    return table.key().stream().map(column -> table.value(column, dice)).toList();
  }

  private static String matching(List<Column> columns, List<String> values) {
    return columns.stream()
        .map(column -> column.name() + " = " + values.get(columns.indexOf(column)))
        .collect(joining(" and "));
  }

  private static boolean isCrowd(Table table) {
    return table.trait() == Trait.CROWD;
  }

  private void run(String sql) throws SQLException {
    db.run(sql);
    log.add(sql);
  }
}
