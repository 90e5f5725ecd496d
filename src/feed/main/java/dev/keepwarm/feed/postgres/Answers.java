package dev.keepwarm.feed.postgres;

import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Text;
import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.reads.Catalogue;
import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Relation;
import dev.keepwarm.feed.reads.Table;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Asks PostgreSQL's catalogue each question once, and notes what each answer rests on. */
final class Answers {
  /** A value, and the version of the definitions that gave it. */
  record Answer<T>(T value, ChangeLog.Version version) {
    static <T> Answer<T> of(T value, Object meaning, Object history) {
      return new Answer<>(
          value, new ChangeLog.Version(Text.stamp(meaning), Text.stamp(history), ""));
    }
  }

  private interface Question<T> {
    T ask() throws SQLException;
  }

  private record Header(
      long oid, String name, String kind, boolean secured, @Nullable String view, String rules) {}

  private record Attribute(Column column, long type, String definition, String version) {}

  private static final String HEADER =
"""
select c.oid, format('%I.%I', n.nspname, c.relname), case when c.oid < 16384 then '' else c.relkind::text end, c.relrowsecurity,
  case when c.relkind = 'v' then pg_get_viewdef(c.oid, true) end,
  concat((select string_agg(xmin::text, ',') from pg_rewrite where ev_class = c.oid))
from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = to_regclass(?)""";

  /** For type {@code t} under collation {@code co}: the name by which its equality is known. */
  private static final String KIND =
      "case when t.typtype = 'e' then 'anyenum' when t.oid < 16384 and co.collisdeterministic is not false then t.typname else '' end";

  private static final String COLUMNS =
"""
with recursive under(rel, num, type) as (
  select attrelid, attnum, atttypid from pg_attribute where attrelid = ?::oid and attnum > 0 and not attisdropped
  union all select rel, num, typbasetype from under join pg_type t on t.oid = type where typtype = 'd')
select a.attname, t.typname, format('%s.%I', t.typnamespace::regnamespace, t.typname), KIND,
  exists (select from pg_index i where i.indrelid = rel and i.indisprimary and num = any(i.indkey[0:i.indnkeyatts - 1])),
  a.attgenerated <> '',
  has_column_privilege(rel, num, 'select') and has_schema_privilege((select relnamespace from pg_class where oid = rel), 'usage'),
  a.atttypid, concat_ws(' ', num, a.attname, a.atttypid, a.attcollation), a.xmin::text
from under join pg_type t on t.oid = type and t.typtype <> 'd' join pg_attribute a on a.attrelid = rel and a.attnum = num
  left join pg_collation co on co.oid = a.attcollation
order by num"""
          .replace("KIND", KIND);

  private static final String CAST =
"""
with recursive under(own, type) as (
  select oid, oid from pg_type where oid = to_regtype(?)
  union all select own, typbasetype from under join pg_type t on t.oid = type where typtype = 'd')
select own, KIND, own = type and t.oid < 16384 and t.typname in ('text', 'varchar', 'int2', 'int4', 'int8', 'numeric', 'uuid', 'date')
from under join pg_type t on t.oid = type and t.typtype <> 'd'
  left join pg_collation co on co.oid = (select typcollation from pg_type where oid = own)"""
          .replace("KIND", KIND);

  /** These types and all that they are made of, with what decides their values' texts. */
  private static final String TYPES =
"""
with recursive used(oid) as (
  select unnest(?::oid[])
  union
  select inner_type from used join pg_type t using (oid), lateral (
    select t.typbasetype union all select t.typelem
    union all select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0
    union all select rngsubtype from pg_range where t.oid in (rngtypid, rngmultitypid)) parts(inner_type))
select t.oid, t.typrelid, t.oid < 16384 and t.typname ~ '^reg', concat(e.meaning, a.meaning), concat(e.history, a.history)
from used join pg_type t using (oid),
  lateral (select string_agg(enumlabel, ',' order by enumsortorder) as meaning, string_agg(xmin::text, ',' order by oid) as history
    from pg_enum where enumtypid = t.oid) e,
  lateral (select string_agg(concat(attname, ' ', atttypid), ',' order by attnum) as meaning, string_agg(xmin::text, ',' order by attnum) as history
    from pg_attribute where attrelid = t.typrelid and attnum > 0) a
order by t.oid""";

  private static final String OF_AN_EXTENSION =
      "exists (select from pg_depend where classid = %1$s.tableoid and objid = %1$s.oid and deptype = 'e')";

  /** A user's function may read a table, whatever it is declared to be. */
  private static final String FUNCTIONS =
"""
select p.oid < 16384, p.provolatile, p.oid < 16384 or %s, case when p.oid >= 16384 then p.xmin::text end
from pg_proc p where p.proname = ?::name
  and case when ? = '' then pg_function_is_visible(p.oid) else p.pronamespace = to_regnamespace(quote_ident(?)) end
order by p.oid"""
          .formatted(OF_AN_EXTENSION.formatted("p"));

  /** They are called stable only as they depend on settings, which loads keep as they are. */
  private static final Pattern STEADY =
      Pattern.compile(
          "array_to_(string|json)|row_to_json|to_(jsonb?|char|date|number|timestamp)|concat(_ws)?|format|length|convert_(from|to)"
              + "|jsonb?_(agg|object_agg|build_array|build_object|(to|populate)_record(set)?)|quote_(literal|nullable)"
              + "|date(_trunc|_part)?|extract|time(stamp)?(tz)?|timezone|make_timestamptz|generate_series");

  /** An empty name stands for a cast. */
  private static final String USERS_OPERATORS =
"""
select oprname::text from pg_operator o where oid >= 16384 and not %s
union select '' from pg_cast c where oid >= 16384 and castfunc >= 16384 and not %s"""
          .formatted(OF_AN_EXTENSION.formatted("o"), OF_AN_EXTENSION.formatted("c"));

  final Session session;
  private final Watchlist watchlist;
  private final Map<List<String>, Object> known = new HashMap<>();

  Answers(Session session, Watchlist watchlist) {
    this.session = session;
    this.watchlist = watchlist;
  }

  @SuppressWarnings("unchecked") // Each kind of question has one type of answer.
  private <T> T once(String kind, String name, Question<T> question) throws SQLException {
    Object answer = known.get(List.of(kind, name));
    if (answer == null) {
      watchlist.addName(name);
      answer = question.ask();
      known.put(List.of(kind, name), answer);
    }
    return (T) answer;
  }

  Answer<Relation> relation(String name) throws SQLException {
    return once("relation", name, () -> readRelation(name));
  }

  private Answer<Relation> readRelation(String name) throws SQLException {
    List<Header> found =
        session.query(
            HEADER,
            row ->
                new Header(
                    row.getLong(1),
                    row.getString(2),
                    row.getString(3),
                    row.getBoolean(4),
                    row.getString(5),
                    row.getString(6)),
            name);
    if (found.isEmpty()) {
      return Answer.of(new Relation.Opaque("the database has no such table as " + name), "", "");
    }
    Header header = found.get(0);
    watchlist.relations.add(header.oid());
    List<Attribute> attributes = session.query(COLUMNS, Answers::attribute, header.oid());
    if (header.view() != null) {
      List<String> names = attributes.stream().map(each -> each.column().name()).toList();
      return Answer.of(
          new Relation.View(header.view(), names), List.of(header.view(), names), header.rules());
    }
    List<Parts.Part> tree = Parts.of(session, header.oid(), "");
    tree.forEach(part -> watchlist.parts.add(part.oid()));
    List<Parts.Part> parts = tree.stream().filter(part -> !part.partitioned()).toList();
    if (!header.kind().matches("[rp]") || !parts.stream().allMatch(Parts.Part::logged)) {
      return Answer.of(
          new Relation.Opaque(
              "its query reads " + header.name() + ", whose changes are not in the log"),
          header.oid(),
          "");
    }
    return table(header, attributes, parts);
  }

  private static Attribute attribute(ResultSet row) throws SQLException {
    return new Attribute(
        new Column(
            row.getString(1),
            row.getString(2),
            row.getString(3),
            PostgresDialect.equalityOf(row.getString(4)),
            row.getBoolean(5),
            row.getBoolean(6),
            row.getBoolean(7)),
        row.getLong(8),
        row.getString(9),
        row.getString(10));
  }

  private Answer<Relation> table(Header header, List<Attribute> attributes, List<Parts.Part> parts)
      throws SQLException {
    List<Column> columns = attributes.stream().map(Attribute::column).toList();
    Set<String> logged = columns.stream().map(Column::name).collect(toSet());
    // A part with no identity is not published, and takes nothing from the others.
    List<Parts.Part> known = parts.stream().filter(part -> !part.identity().isEmpty()).toList();
    known.forEach(part -> logged.retainAll(part.identity()));
    Answer<Boolean> types = types(attributes.stream().map(Attribute::type).toList());
    List<Long> oids = parts.stream().map(Parts.Part::oid).toList();
    return new Answer<>(
        new Table(
            header.oid(),
            header.name(),
            columns,
            known.isEmpty() ? Set.of() : logged,
            oids,
            header.secured()
                ? header.name() + " has row security"
                : types.value()
                    ? null
                    : header.name() + " has a column that names a catalogue's object"),
        new ChangeLog.Version(
            Text.stamp(
                header.oid(),
                header.secured(),
                oids,
                attributes.stream().map(Attribute::definition).toList(),
                types.version().meaning()),
            Text.stamp(
                attributes.stream().map(Attribute::version).toList(),
                parts.stream().map(Parts.Part::attachment).toList(),
                types.version().history()),
            Text.stamp(parts.stream().map(Parts.Part::file).toList())));
  }

  /** Whether their values depend on nothing but these definitions. */
  private Answer<Boolean> types(List<Long> oids) throws SQLException {
    List<String> meanings = new ArrayList<>();
    List<String> histories = new ArrayList<>();
    List<Boolean> named =
        session.query(
            TYPES,
            row -> {
              watchlist.types.add(row.getLong(1));
              watchlist.relations.add(row.getLong(2));
              meanings.add(row.getString(4));
              histories.add(row.getString(5));
              return row.getBoolean(3);
            },
            oids);
    return Answer.of(!named.contains(true), meanings, histories);
  }

  Answer<Optional<Catalogue.Type>> type(String name) throws SQLException {
    return once("type", name, () -> readType(name));
  }

  private Answer<Optional<Catalogue.Type>> readType(String name) throws SQLException {
    List<Map.Entry<Long, Catalogue.Type>> found =
        session.query(
            CAST,
            row ->
                Map.entry(
                    row.getLong(1),
                    new Catalogue.Type(
                        PostgresDialect.equalityOf(row.getString(2)),
                        row.getBoolean(3) && !name.contains("("))),
            name);
    Answer<Boolean> parts = types(found.stream().map(Map.Entry::getKey).toList());
    return Answer.of(
        found.stream().map(Map.Entry::getValue).filter(type -> parts.value()).findAny(),
        List.of(found, parts.version().meaning()),
        parts.version().history());
  }

  Answer<Boolean> isSteady(String function) throws SQLException {
    return once("function", function, () -> readFunction(Watchlist.namesIn(function)));
  }

  private Answer<Boolean> readFunction(List<String> names) throws SQLException {
    String name = names.get(names.size() - 1);
    String schema = names.size() > 1 ? names.get(names.size() - 2) : "";
    List<String> versions = new ArrayList<>();
    List<Boolean> steady =
        session.query(
            FUNCTIONS,
            row -> {
              versions.add(row.getString(4));
              return row.getString(2).equals("i")
                  ? row.getBoolean(3)
                  : row.getBoolean(1) && STEADY.matcher(name).matches();
            },
            name,
            schema,
            schema);
    return Answer.of(!steady.isEmpty() && !steady.contains(false), versions, "");
  }

  Answer<String> collation(String written) throws SQLException {
    return once(
        "collation",
        written,
        () -> Answer.of(written, session.text("select to_regcollation(?)::oid", written), ""));
  }

  /** Those that no extension has made. An empty name stands for a cast. */
  List<String> usersOperators() throws SQLException {
    return once("operators", "", () -> session.query(USERS_OPERATORS, row -> row.getString(1)));
  }
}
