package dev.keepwarm.feed.jdbc;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.DatabaseLog;
import dev.keepwarm.feed.mysql.MySqlLog;
import dev.keepwarm.feed.postgres.PostgresLog;
import dev.keepwarm.feed.reads.Catalogue;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What differs between PostgreSQL and MySQL, for a connection of the application's. */
enum Engine {
  POSTGRES(
      "select concat(extract(epoch from pg_postmaster_start_time()), ' ', current_database()),"
          + " array_to_string(array(select quote_ident(name) from unnest(current_schemas(false)) name), ',')",
      "select set_config('search_path', ?, false)",
      """
      with own as (select oid from pg_namespace where nspname not in ('pg_catalog', 'information_schema'))
      select false, c.relname, p.proname::text from pg_trigger t join pg_class c on c.oid = t.tgrelid join pg_proc p on p.oid = t.tgfoid
        where not t.tgisinternal
      union all select false, c.relname, pg_get_ruledef(r.oid) from pg_rewrite r join pg_class c on c.oid = r.ev_class
        where c.relnamespace in (select oid from own) and c.relkind <> 'm'
      union all select false, c.relname, pg_get_expr(d.adbin, d.adrelid) from pg_attrdef d join pg_class c on c.oid = d.adrelid
        where d.adbin::text like '%FUNCEXPR%'
      union all select false, a.relname, b.relname from pg_class a, pg_class b, (
          select confrelid, conrelid from pg_constraint where confdeltype in ('c', 'n', 'd') or confupdtype in ('c', 'n', 'd')
          union select inhparent, inhrelid from pg_inherits union select inhrelid, inhparent from pg_inherits) link(one, other)
        where a.oid = one and b.oid = other
      union all select true, p.proname, case when l.lanname in ('sql', 'plpgsql') and p.prosrc <> '' then p.prosrc else 'execute' end
        from pg_proc p join pg_language l on l.oid = p.prolang
        where p.pronamespace in (select oid from own) and p.provolatile = 'v'
          and (l.lanname not in ('c', 'internal') or p.prorettype = 'trigger'::regtype)"""),
  MYSQL(
      "select concat_ws(' ', @@hostname, @@port, @@server_id), coalesce(database(), ''), @@sql_mode",
      "set session sql_mode = ?",
      // What a user may not see is taken to write anything.
      """
      select false, lower(event_object_table), lower(action_statement) from information_schema.triggers
      union all select false, '*', 'execute' from dual where not exists (
          select 1 from information_schema.user_privileges where privilege_type = 'TRIGGER'
            and replace(grantee, '''', '') = current_user()
          union all select 1 from information_schema.schema_privileges where privilege_type = 'TRIGGER'
            and replace(grantee, '''', '') = current_user() and database() like table_schema)
      union all select false, lower(referenced_table_name), lower(table_name) from information_schema.referential_constraints
        where delete_rule in ('CASCADE', 'SET NULL') or update_rule in ('CASCADE', 'SET NULL')
      union all select false, lower(table_name), lower(coalesce(nullif(view_definition, ''), 'execute')) from information_schema.views
        where table_schema not in ('sys', 'mysql')
      union all select true, lower(routine_name), lower(coalesce(routine_definition, 'execute')) from information_schema.routines
        where routine_schema not in ('sys', 'mysql')""");

  /** A connection of Keepwarm's own, and the way to its catalogue as that then is. */
  record Desk(Connection connection, String server, Catalogues catalogues) {}

  interface Catalogues {
    Catalogue read() throws SQLException;
  }

  private final String site;
  private final String adoption;

  /** Gives whether it is a routine, a name, and what runs when that is called or written to. */
  final String consequences;

  Engine(String site, String adoption, String consequences) {
    this.site = site;
    this.adoption = adoption;
    this.consequences = consequences;
  }

  /** Null for any other database. */
  static @Nullable Engine of(@Nullable String url) {
    return url == null
        ? null
        : url.startsWith("jdbc:postgresql:")
            ? POSTGRES
            : url.matches("(?s)jdbc:(mysql|mariadb):.*") ? MYSQL : null;
  }

  DatabaseLog openLog(Connector connector, Namespace publication, Clock clock) throws SQLException {
    return this == POSTGRES
        ? PostgresLog.open(connector, null, publication, clock)
        : MySqlLog.open(connector, null, clock);
  }

  Site siteOf(Connection connection) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(site)) {
      ResultSet row = statement.executeQuery();
      row.next();
      return new Site(
          row.getString(1),
          this == POSTGRES
              ? List.of(row.getString(2))
              : List.of(row.getString(2), row.getString(3)));
    }
  }

  /** Throws unless it leads to that site's server. With no site, it is as the login leaves it. */
  Desk openDesk(Connector connector, @Nullable Site wanted) throws SQLException {
    List<Connection> opened = new ArrayList<>();
    Connector adopting =
        properties -> {
          Connection connection = connector.connect(properties);
          opened.add(connection);
          if (wanted != null) {
            adopt(connection, wanted);
          }
          return connection;
        };
    try {
      if (this == POSTGRES) {
        var session = new dev.keepwarm.feed.postgres.Session(adopting);
        return new Desk(opened.get(0), session.server(), session::catalogue);
      }
      var session = new dev.keepwarm.feed.mysql.Session(adopting);
      return new Desk(opened.get(0), session.server(), session::catalogue);
    } catch (SQLException e) {
      for (Connection connection : opened) {
        connection.close();
      }
      throw e;
    }
  }

  /** It changes no setting that it need not, as the connection may go through a pooler. */
  private void adopt(Connection connection, Site wanted) throws SQLException {
    Site own = siteOf(connection);
    if (!own.server().equals(wanted.server())) {
      throw new ElsewhereException();
    }
    if (own.equals(wanted)) {
      return;
    }
    if (this == MYSQL) {
      connection.setCatalog(wanted.scope().get(0));
    }
    try (PreparedStatement statement = connection.prepareStatement(adoption)) {
      statement.setString(1, wanted.scope().get(wanted.scope().size() - 1));
      statement.execute();
    }
  }
}
