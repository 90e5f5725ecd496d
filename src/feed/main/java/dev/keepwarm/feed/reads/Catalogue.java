package dev.keepwarm.feed.reads;

import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the database knows of the names in a statement. Each is given as it was written. */
public interface Catalogue {
  /**
   * A type that a statement casts to.
   *
   * @param keepsKeys whether a cast to it, with no length, leaves a key's meaning as it is
   */
  record Type(@Nullable Equality equality, boolean keepsKeys) {}

  Dialect dialect();

  Relation relation(String name) throws SQLException;

  /** Null if there is none, or its values depend on more than their text. */
  @Nullable Type type(String name) throws SQLException;

  /** Whether its result is sure to depend on its arguments alone. */
  boolean isSteady(String function) throws SQLException;

  /** Notes that the result depends on this collation. */
  void collates(String name) throws SQLException;

  /**
   * The statement in a form that the parser reads as the database does.
   *
   * @throws NotUnderstoodException if there is none, or its operators may hide a read
   */
  String readable(String sql) throws SQLException;

  /**
   * The tables that a query is seen to read without parsing it, as in the database's own plan,
   * other than the parts of these.
   *
   * @throws java.sql.SQLSyntaxErrorException if the database refuses the query
   */
  List<Relation> plannedBeside(Query query, Collection<Table> known) throws SQLException;
}
