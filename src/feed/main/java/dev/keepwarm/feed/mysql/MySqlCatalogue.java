package dev.keepwarm.feed.mysql;

import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.reads.Dialect;
import dev.keepwarm.feed.reads.Equality;
import dev.keepwarm.feed.reads.NotUnderstoodException;
import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.feed.reads.Relation;
import dev.keepwarm.feed.reads.Table;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** One cache's questions to MySQL's or MariaDB's catalogue. */
final class MySqlCatalogue implements ChangeLog.Definitions {
  /**
   * The built-in functions that depend on nothing but their arguments and the session's settings.
   */
  private static final Pattern STEADY =
      Pattern.compile(
          "count|sum|avg|min|max|std(dev(_pop|_samp)?)?|var(iance|_pop|_samp)|bit_(and|x?or|count|length)|any_value|group_concat"
              + "|row_number|(dense_|percent_)?rank|cume_dist|ntile|lag|lead|(first|last|nth)_value"
              + "|if|ifnull|isnull|abs|ceil(ing)?|floor|round|truncate|mod|pow(er)?|sqrt|exp|ln|log(2|10)?|sign|a?(sin|cos|tan)|atan2|radians|degrees|pi|conv|crc32"
              + "|concat(_ws)?|lower|upper|[lu]case|left|right|substr(ing(_index)?)?|mid|[lr]?trim|[lr]pad|replace|repeat|reverse|space|insert|elt|field|find_in_set|format|quote"
              + "|((char|character|octet)_)?length|locate|instr|position|strcmp|ascii|ord|(un)?hex|(to|from)_base64|md5|sha[12]?|uuid_to_bin|bin_to_uuid|inet6?_(aton|ntoa)"
              + "|regexp_(like|replace|substr|instr)"
              + "|date|time|year|quarter|month(name)?|week(day|ofyear)?|yearweek|day(name|ofmonth|ofweek|ofyear)?|hour|minute|second|last_day|(to|from)_days"
              + "|date_(add|sub|format)|(add|sub)date|datediff|timediff|time_format|time_to_sec|sec_to_time|str_to_date|makedate|from_unixtime"
              + "|json_(array|object)(agg)?|json_(extract|value|query|unquote|quote|keys|length|type|valid|contains(_path)?|overlaps|search|set|insert|replace|remove|merge_(patch|preserve)|compact)");

  /** Under these, a statement does not mean what it seems to. */
  private static final List<String> OTHER_SYNTAX =
      List.of(
          "NO_BACKSLASH_ESCAPES", "HIGH_NOT_PRECEDENCE", "ORACLE", "MSSQL", "EMPTY_STRING_IS_NULL");

  private static final int MAX_GUESSES = 200;

  private final Schema schema;
  private final Session session;
  private final Set<ChangeLog.Version> versions = new LinkedHashSet<>();

  MySqlCatalogue(Schema schema) {
    this.schema = schema;
    session = schema.session;
  }

  @Override
  public ChangeLog.Version version() {
    return ChangeLog.Version.ofAll(versions);
  }

  @Override
  public Dialect dialect() {
    return session.dialect;
  }

  @Override
  public Relation relation(String name) throws SQLException {
    return relation(new Words(name).nameAt(0, session.database, session.dialect));
  }

  private Relation relation(Name name) throws SQLException {
    Schema.Definition definition = schema.of(name);
    versions.add(definition.version());
    return definition.relation();
  }

  /** No cast keeps a key's meaning, as one to an integer cuts off what a comparison would not. */
  @Override
  public Type type(String name) {
    String word = new Words(name).at(0).toLowerCase(Locale.ROOT);
    return new Type(
        switch (word) {
          case "signed", "unsigned", "int", "integer", "decimal" -> Equality.NUMBER;
          case "date" -> Equality.DATE;
          case "datetime" -> Equality.TIMESTAMP;
          default -> null;
        },
        false);
  }

  @Override
  public boolean isSteady(String function) throws SQLException {
    String name = function.toLowerCase(Locale.ROOT);
    // One server's built-in function can be a user's own on the other.
    boolean isSteady = STEADY.matcher(name).matches() && !schema.hasFunction(name);
    versions.add(new ChangeLog.Version(name + " " + isSteady, "", ""));
    return isSteady;
  }

  /** A collation cannot be defined anew. */
  @Override
  public void collates(String name) {}

  @Override
  public String readable(String sql) {
    for (String mode : OTHER_SYNTAX) {
      if (session.modes.contains(mode)) {
        throw new NotUnderstoodException("the sql_mode " + mode);
      }
    }
    return new Words(sql).standard(session.modes.contains("ANSI_QUOTES"));
  }

  /**
   * A plan names only aliases. So for a query of which nothing is known, it gives each table whose
   * name stands where one could.
   */
  @Override
  public List<Relation> plannedBeside(Query query, Collection<Table> known) throws SQLException {
    List<Relation> tables = new ArrayList<>();
    Set<Name> seen = new HashSet<>();
    Deque<String> texts = new ArrayDeque<>(known.isEmpty() ? List.of(query.sql()) : List.of());
    while (!texts.isEmpty()) {
      Words words = new Words(texts.remove());
      for (int i = words.find(0, "from"); i < words.size() && seen.size() < MAX_GUESSES; i++) {
        Name name = words.nameAt(i, session.database, session.dialect);
        if (words.is(i - 1, "from", "join", "straight_join", ",", "(")
            && words.startsName(i)
            && seen.add(name)) {
          Relation relation = relation(name);
          if (relation instanceof Relation.View view) {
            texts.add(view.definition());
          } else if (relation instanceof Table) {
            tables.add(relation);
          }
        }
      }
    }
    return tables;
  }
}
