package dev.keepwarm.it.oracle;

import dev.keepwarm.it.oracle.Table.Trait;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Random types, tables, functions and views, created in a database and filled. */
final class Schema {
  private static final int TABLES = 24;
  private static final int VIEWS = 12;

  final List<Table> tables = new ArrayList<>();

  /** Each view, with the query that it was created with. */
  final Map<Relation, String> views = new LinkedHashMap<>();

  private final Database db;
  private final Dice dice;
  private final List<Kind> kinds;

  Schema(Database db, Dice dice) throws SQLException {
    this.db = db;
    this.dice = dice;
    kinds = createTypes();
    for (int i = 0; i < TABLES; i++) {
      createTable(i);
    }
    createFunctions();
    while (views.size() < VIEWS) {
      Relation body = new Scope(this, dice).derived();
      String name = dice.oneOf("view%d", "view%d", "\"View %d\"").formatted(views.size());
      if (db.attempt("create view " + name + " as " + body.sql())) {
        views.put(body.named(name), body.sql());
      }
    }
    if (!dice.isMySql()) {
      db.run("analyze");
    }
  }

  Table with(Trait trait) {
    return tables.stream().filter(table -> table.trait() == trait).findFirst().orElseThrow();
  }

  /** Returns the few kinds that this schema uses, so that most tables can be joined. */
  private List<Kind> createTypes() throws SQLException {
    List<Kind> usable = new ArrayList<>(Kind.allOf(dice.dialect));
    usable.removeAll(List.of(Kind.BIGINT, Kind.BOOLEAN, Kind.TOASTED));
    if (dice.isMySql()) {
      db.run("create database Sales");
    } else {
      createPostgresTypes(usable);
    }
    List<Kind> chosen = new ArrayList<>(dice.shuffled(usable).subList(0, 7));
    chosen.add(Kind.BIGINT);
    // Every run has text that ignores case.
    chosen.addAll(dice.isMySql() && !chosen.contains(Kind.TEXT) ? List.of(Kind.TEXT) : List.of());
    return chosen;
  }

  /** Takes out the kinds that this server cannot have. */
  private void createPostgresTypes(List<Kind> usable) throws SQLException {
    db.run(
        """
        create schema "Sales";
        create domain positive as int check (value > 0);
        create domain item_no as positive;
        create type dimensions as (width int, height int);
        create type mood as enum (%s)"""
            .formatted(
                IntStream.range(0, Kind.POOL)
                    .mapToObj(i -> "'" + Kind.ENUM.plain(i) + "'")
                    .collect(Collectors.joining(", "))));

    if (!db.attempt("create extension citext")) {
      usable.remove(Kind.CITEXT);
    }
    if (!db.attempt(
        "create collation loose (provider = icu, locale = '@colStrength=primary', deterministic = false)")) {
      usable.remove(Kind.ICU);
    }
  }

  private void createTable(int index) throws SQLException {
    List<Trait> traits = Trait.allOf(dice.dialect);
    Trait trait =
        index < traits.size()
            ? traits.get(index)
            : dice.pick(List.of(Trait.PLAIN, Trait.PLAIN, Trait.PLAIN, Trait.CHILD));
    trait = index == traits.size() ? Trait.TOASTED : trait;
    boolean refers = trait == Trait.OFFSPRING || trait == Trait.ORPHAN;
    boolean numbered =
        trait == Trait.CHILD || trait == Trait.CROWD || trait == Trait.PARENT || refers;
    Kind id = numbered ? Kind.BIGINT : kinds.get(index % kinds.size());
    List<Column> key = new ArrayList<>(List.of(new Column("id", id)));
    if (!numbered && dice.chance(30)) {
      key.add(new Column("part", dice.pick(List.of(id, id, Kind.TEXT, Kind.BOOLEAN, anyKind()))));
    }
    List<Column> columns = new ArrayList<>(key);
    columns.add(
        new Column(dice.oneOf("ref", "ref", "\"refId\""), refers ? Kind.BIGINT : anyKind()));
    columns.add(
        new Column(dice.oneOf("alt", "alt", "\"order\""), dice.chance(40) ? id : anyKind()));
    if (dice.chance(25)) {
      columns.add(new Column("active", Kind.BOOLEAN));
    }
    columns.add(Column.N);
    if (trait == Trait.GENERATED) {
      columns.add(Column.GENERATED);
    } else if (trait == Trait.TOASTED) {
      columns.add(new Column("body", Kind.TOASTED));
    }
    String name =
        trait == Trait.PARTITIONED
                || trait == Trait.IDENTITY_INDEX
                || trait.compareTo(Trait.PARENT) >= 0
                || dice.chance(70)
            ? "t" + index
            // The last two differ from another table's name only in case or in schema.
            : dice.oneOf(
                "\"Order Line " + index + "\"",
                "\"T" + (index + 1) + "\"",
                "\"Sales\".t" + (index + 1));
    Table table = new Table(name, key, columns, trait);
    tables.add(table);
    String parent =
        refers || trait == Trait.TRIGGERING
            ? with(trait == Trait.ORPHAN ? Trait.OFFSPRING : Trait.PARENT).name()
            : "";
    for (String statement : table.ddl(dice.dialect, parent)) {
      db.run(statement);
    }
    db.run(table.insert(key.size() > 1 || trait == Trait.CHILD ? 70 : 36, dice));
    if (trait == Trait.CROWD) {
      Column group = columns.get(1);
      db.run(
          "insert into %s (id, %s, n, label) select i, %s, i %% 8, concat('c', i) from %s"
              .formatted(
                  name,
                  group.name(),
                  group.kind().literal(dice),
                  Table.series(
                      Table.FIRST_OF_CROWD, Table.FIRST_OF_CROWD + Table.CROWD - 1, dice)));
    }
  }

  /** All but {@code plus_one} read a table, whatever they declare. */
  private void createFunctions() throws SQLException {
    if (dice.isMySql()) {
      for (String name : List.of("grossPrice", "rate", "Sales.upper")) {
        db.run(
            "create function %s(x int) returns varchar(20) deterministic return (select concat('L', sum(crc32(label))) from shop.%s where n = x)"
                .formatted(name, with(Trait.PARENT).name()));
      }
      return;
    }
    String read =
        "(select 'L' || abs(sum(hashtext(label))) from %s where n = $1)"
            .formatted(with(Trait.CHILD).name());
    db.run(
        """
        create function plus_one(int) returns int immutable language sql as 'select $1 + 1';
        create function "grossPrice"(int) returns text stable language sql as $$select %1$s$$;
        create function rate(int) returns text immutable language plpgsql as $$begin return %1$s; end$$;
        create function upper(int) returns text immutable language sql as $$select %1$s$$;
        create function "Sales".md5(int) returns text stable language sql return %1$s;
        create function labels(int) returns setof text stable language sql as $$select %1$s$$;
        create function tagged(int, int) returns text immutable language plpgsql as $$begin return %1$s; end$$;
        create operator ### (leftarg = int, rightarg = int, function = tagged)"""
            .formatted(read));
  }

  private Kind anyKind() {
    return dice.pick(kinds);
  }
}
