package dev.keepwarm.it.checks;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedCaches;
import dev.keepwarm.it.support.FollowedDatabase;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What {@code check} makes of each kind of query, by PostgreSQL's own catalogue. */
class RungsCheck extends EnvironmentTest {
  private static final String SCHEMA =
"""
create table other (id bigint primary key, item_id bigint, tags text[], weight real, day date, code varchar(9),
  twice bigint generated always as (id * 2) stored);
create view joined as select i.name, o.code from item i join other o on o.item_id = i.id where o.code in ('a', 'b') or true;
create view top as select * from other order by id limit 3;
create materialized view frozen as table item;
create table guarded (id bigint primary key); alter table guarded enable row level security;
create function "Hidden"(bigint) returns bigint immutable language plpgsql as 'begin return (select count(*) from other); end'""";

  private static final String VERDICTS =
"""
select to_char(id, '99'), concat(name, '?'), to_jsonb(item) ?? 'id' as has from item where id = :key::bigint | public.item: by row
select name from item where slug = 'P-' || :key | public.item: by row
select name from joined where code = :key | public.item: by row | public.other: by row
select name from item where id = (select item_id from other where code = :key) | public.item: by row | public.other: by row
select (select count(*) from other where item_id = item.id and code <> 'a AND (b') from item where slug = :key | public.other: by row
select code from other where item_id = :key::bigint or id = :key::bigint | public.other: by row
with own as (select * from other where code = :key) select name from own join item on item.id = item_id | public.item: by row
select name from item left join other o on o.id = item.id and o.code = :key | public.item: as a whole table
select code from other where code = :key or weight > 1 | column code is only one side of an "or"
select code from top where id = :key::bigint | public.other: as a whole table
select name from item where md5(slug) = :key | public.item: as a whole table (no plain column
select code from other where id > :key::bigint | public.other: as a whole table
select code from other where weight = 1 and :key = '' | column weight has a type or a collation whose equality is not plain
select code from other where twice = :key::bigint | column twice is generated
select name, now() from item where slug = :key | public.item: by row | calls now()
select name, current_date from item where slug = :key | reads the clock
select name, date 'today' from item where slug = :key | reads the clock
select name, 'Buy now' as label from item where slug = :key | reads only the tables that it follows
select name, current_user from item where slug = :key | which is no column
select "Hidden"(id) from item where slug = :key | calls "Hidden"()
select name from frozen where slug = :key | public.frozen, whose changes are not in the log
select id from guarded where id = :key::bigint | public.guarded has row security
select name from item where slug = :key and slug <> $$a$$ | public.item: as a whole table | dollar-quoted
select nmae from item where slug = :key | cannot be planned
""";

  @Test
  void eachTableIsOnItsRungAndEachDoubtIsNamed() {
    FollowedDatabase db = new FollowedDatabase(env);
    db.sql(SCHEMA);
    FollowedCaches caches = new FollowedCaches(env);
    List<String[]> cases = VERDICTS.lines().map(line -> line.split(" \\| ", -1)).toList();
    for (int i = 0; i < cases.size(); i++) {
      caches.add("c" + i, cases.get(i)[0]);
    }
    caches.add("listed", "select name from joined where code = :key", "follow: {table: item}");
    String out = env.cli("check").out();
    for (int i = 0; i < cases.size(); i++) {
      String name = "cache c" + i + ",";
      assertThat(out.lines().filter(line -> line.contains(name)).collect(joining("\n")))
          .as(cases.get(i)[0])
          .contains(Arrays.copyOfRange(cases.get(i), 1, cases.get(i).length));
    }
    assertThat(out)
        .contains(
            "a heartbeat has come through it", "reads public.other, which it does not follow");
    assertThat(db.sql("select count(*) from pg_publication")).isEqualTo("0");
    db.awaitNoSlot();
  }

  @Test
  void checkRunsTheFeedAndSaysWhatItLacks() {
    FollowedDatabase db = new FollowedDatabase(env);
    db.sql(
        "create role cache login replication; grant select on item to cache; create publication keepwarm_%s for table item; revoke execute on function pg_logical_emit_message(boolean, text, text) from public"
            .formatted(env.namespace.name()));
    env.originKind = env.originKind.replace("user=postgres", "user=cache");
    assertThat(env.cli("check").out())
        .contains(
            "FAILED  the feed of origin main",
            "permission denied for function pg_logical_emit_message")
        .contains("cannot take public.item out of publication");
  }

  @Test
  void aCompositeKeyWithTagsPasses() {
    FollowedDatabase db = new FollowedDatabase(env);
    db.sql("create table stock (shop int, item int, amount int, primary key (shop, item))");
    env.fetch =
        "result: column, query: 'select amount from stock where shop = :shop::int and item = :item::int'";
    for (String follow :
        List.of("auto", "{table: stock}", "{table: stock, tag: 'stock:{shop}:{item}'}")) {
      env.cacheSettings =
          "key: '{shop}:{item}', tags: ['stock:{key}'], renewFor: 1h, follow: " + follow;
      assertThat(env.cli("check").out())
          .as(follow)
          .contains("public.stock: by row")
          .doesNotContain("FAILED");
    }
  }
}
