package dev.keepwarm.spring.library;

import dev.keepwarm.dev.LocalMySql;
import dev.keepwarm.dev.LocalPostgres;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** The library's tables on a real server, and what each cached method should give, by plain SQL. */
public final class LibraryDatabase {
  public static final int AUTHORS = 8;
  public static final int BOOKS = 24;
  public static final int SHELVES = 6;

  public final String url;
  private final boolean isPostgres;
  private final Connection connection;

  public LibraryDatabase(String kind) throws SQLException {
    isPostgres = kind.equals("PostgreSQL");
    url =
        isPostgres
            ? new LocalPostgres("shared_preload_libraries=pg_stat_statements").url()
            : LocalMySql.mariaDb().url();
    connection = DriverManager.getConnection(url);
    run("create table author (id int primary key, name varchar(40) not null)");
    run(
        "create table book (id int primary key, author_id int not null, title varchar(40), shelf varchar(10), foreign key (author_id) references author (id) on delete cascade)");
    run("create table stock (book_id int primary key, copies int not null)");
    run("create view stocked as select book_id, copies from stock");
    run("create table sale (book_id int not null)");
    run("create table visit (n int not null)");
    String sell = "update stock set copies = copies - 1 where book_id = new.book_id";
    String restock = "update stock set copies = copies + 7 where book_id = wanted";
    if (isPostgres) {
      run(
          "create function sell() returns trigger language plpgsql as $$ begin "
              + sell
              + "; return new; end $$");
      run("create trigger sold after insert on sale for each row execute function sell()");
      run("create procedure restock(wanted int) language sql as $$ " + restock + " $$");
      run("create role feed login superuser");
    } else {
      run("create trigger sold after insert on sale for each row " + sell);
      run("create procedure restock(wanted int) " + restock);
      run("create user feed@'127.0.0.1'");
      run(
          "grant select, show view, references, replication slave, replication client on *.* to feed@'127.0.0.1'");
    }
    for (int id = 0; id < AUTHORS; id++) {
      run("insert into author values (%d, 'first')".formatted(id));
    }
    for (int id = 0; id < BOOKS; id++) {
      run(
          "insert into book values (%d, %d, 'title %d', 's%d')"
              .formatted(id, id % AUTHORS, id, id % SHELVES));
      run("insert into stock values (%d, %d)".formatted(id, id));
    }
  }

  /** Those of an instance, whose feed is read by a user that {@link #cutFeed} can bar. */
  public List<String> properties() {
    return List.of(
        "spring.datasource.url=" + url,
        "spring.cache.redis.time-to-live=1h",
        "keepwarm.defaults.follow=auto",
        "keepwarm.feed.user=feed",
        "spring.jpa.properties.hibernate.cache.region.factory_class=" + MapRegions.class.getName());
  }

  public synchronized void run(String sql) {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    } catch (SQLException e) {
      throw new IllegalStateException(sql, e);
    }
  }

  public synchronized List<String> texts(String sql) {
    try (Statement statement = connection.createStatement()) {
      List<String> texts = new ArrayList<>();
      for (ResultSet rows = statement.executeQuery(sql); rows.next(); ) {
        texts.add(rows.getString(1));
      }
      return texts;
    } catch (SQLException e) {
      throw new IllegalStateException(sql, e);
    }
  }

  public String truth(String method, int id) {
    return switch (method) {
      case "author" ->
          texts("select name from author where id = " + id).stream()
              .findAny()
              .map(
                  name ->
                      name
                          + texts("select title from book where author_id = " + id).stream()
                              .sorted()
                              .toList())
              .orElse(null);
      case "book" ->
          texts(
                  "select concat(title, ' by ', (select name from author where id = author_id)) from book where id = "
                      + id)
              .stream()
              .findAny()
              .orElse(null);
      case "shelf" ->
          texts("select id from book where shelf = 's" + id + "' order by id").stream()
              .map(book -> truth("book", Integer.parseInt(book)))
              .toList()
              .toString();
      case "stock" -> texts("select copies from stock where book_id = " + id).toString();
      case "scarce" ->
          ""
              + texts("select copies from stock").stream()
                  .filter(copies -> Integer.parseInt(copies) < id)
                  .count();
      default -> truth("book", id) + " " + truth("stock", id);
    };
  }

  public void cutFeed() {
    run(isPostgres ? "alter role feed nologin" : "alter user feed@'127.0.0.1' account lock");
    run(
        isPostgres
            ? "select pg_terminate_backend(pid) from pg_stat_activity where usename = 'feed'"
            : "kill user feed");
  }

  public void mendFeed() {
    run(isPostgres ? "alter role feed login" : "alter user feed@'127.0.0.1' account unlock");
  }
}
