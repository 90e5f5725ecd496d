package dev.keepwarm.it.support;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.LocalPostgres;
import java.util.stream.Stream;

/** A PostgreSQL of a test's own, whose table {@code item} the cache follows. */
public final class FollowedDatabase implements FollowedServer {
  public final LocalPostgres server;
  private final TestEnvironment env;

  public FollowedDatabase(TestEnvironment env, String... settings) {
    this.env = env;
    server = env.own(new LocalPostgres(settings));
    sql(
        "create table item (id bigint primary key, slug text, name text); insert into item select n, 'slug' || n, 'old' from generate_series(1, 9) n");
    env.ttl = ofMinutes(10);
    env.originKind = "jdbc: {url: '" + server.url() + "'}";
    env.fetch = "query: 'select name from item where id = cast(:key as bigint)', result: column";
    env.cacheSettings = "follow: [{table: public.item}]";
  }

  @Override
  public String url() {
    return server.url();
  }

  @Override
  public String awaitReader(String former) {
    return await("a reader of the feed")
        .atMost(ofSeconds(60))
        .until(
            () ->
                sql(
                    "select case when count(*) = 1 and bool_and(state = 'streaming') then min(pid) end from pg_replication_slots left join pg_stat_replication on pid = active_pid"),
            pid -> pid != null && !pid.equals(former));
  }

  public void awaitNoSlot() {
    await("the slot to go")
        .until(() -> sql("select count(*) from pg_replication_slots"), "0"::equals);
  }

  /** Stores these keys, runs the SQL, and waits until they are all gone. */
  public void assertInvalidates(String sql, String... keys) {
    String[] names = Stream.of(keys).map(key -> env.prefix + key).toArray(String[]::new);
    Stream.of(names).forEach(name -> env.redis().setex(name, 600, "old"));
    sql(sql);
    await(sql).until(() -> env.redis().exists(names) == 0);
  }
}
