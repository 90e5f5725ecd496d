package dev.keepwarm.feed.reads;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReadsTest {
  private final FakeCatalogue catalogue = new FakeCatalogue();

  private Reads reads(String sql) throws SQLException {
    catalogue.relations.put(
        "branded",
        new Relation.View(
            "select p.slug::text as slug, b.name from product p join brand b on b.id = p.brand_id",
            List.of("slug", "name")));
    return Reads.of(FakeCatalogue.query(sql), catalogue);
  }

  /** Each case gives the lookups, by their columns, and the tables that are followed whole. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
"""
select * from product where id = ?::bigint and slug = 'a' | product(id)
select * from product p join brand b on b.id = p.brand_id where slug = ? | product(slug) brand(id)
select * from branded where slug = ? | product(slug) brand(id)
select * from label where id = ?::bigint and locale in ('de', 'en') | label(id,locale)
select * from product where slug = ? or brand_id = 1 | product(slug) product(brand_id)
select * from product where slug = ? or weight > 1 | product
select * from product where not slug = ? | product
select * from product where slug not in (?) | product
select * from product where slug is not distinct from ? | product
select * from product where lower(slug) = ? | product
select * from product where slug::varchar(2) = ? | product
select * from product where slug = lower(?) | product(slug)
select * from product where weight = 1 | product
select * from product p left join brand b on b.id = p.brand_id and p.slug = ? | product brand
select * from product p left join brand b on b.name = ? | brand(name) product
select * from product p right join brand b on b.name = ? and p.slug = ? | product(slug) brand
select * from product p full join brand b on b.name = ? and p.slug = ? | product brand
select * from product p left join brand b on b.id = p.brand_id where b.name = ? | brand(name) product
select * from product join label using (id) where slug = ? | product(slug) label(id)
select * from product full join label using (id) where id = ?::bigint | product label
select * from brand, product right join label on brand_id = 1 where brand.name = ? | brand(name) product(brand_id) label
select * from product where brand_id = (select id from brand where name = ?) | brand(name) product(brand_id)
select * from product where slug = ? and brand_id in (select id from brand) | product(slug) brand(id)
select * from product where slug = ? and brand_id not in (select id from brand) | product(slug) brand
select * from product where slug = ? and not exists (select 1 from label where id = product.id) | product(slug) label(id)
select * from product p where exists (select 1 from brand where name = ? and p.slug = 'a') | brand(name) product
select 1 from product where slug = ? order by (select max(id) from brand) | product(slug) brand
select * from (select * from product limit 1) p where slug = ? | product
select * from (select slug, rank() over (order by id) from product) p where slug = ? | product
select * from (select distinct on (brand_id) * from product) p where slug = ? | product
select * from (select slug, count(*) from product group by slug) p where slug = ? | product(slug)
select * from (select slug, count(*) from product group by rollup(slug)) p where slug = ? | product
select * from (select slug from product union select name from brand) u(x) where x = ? | product(slug) brand(name)
select * from (select slug from product union select name from brand limit 1) u where slug = ? | product brand
with product as (select name as slug from brand) select * from product where slug = ? | brand(name)
with recursive r(id) as (select id from brand where name = ? union select p.id from product p join r on p.brand_id = r.id) select * from r | brand(name) product
select uuid, 'a number', cast(NUMBER as uuid) from (select slug as uuid, id as number from product) p where uuid = ? order by number desc | product(slug)
select * from unnest(array[?]) k join product on slug = k | product(slug)
""")
  void onlyAnEqualityThatEveryRowWhichMattersSatisfiesNarrowsATable(String sql, String expected)
      throws SQLException {
    Reads reads = reads(sql);
    assertThat(reads.doubt()).isNull();
    assertThat(
            Stream.concat(
                reads.lookups().stream()
                    .map(
                        lookup ->
                            lookup.table()
                                + lookup.columns().stream()
                                    .map(Column::name)
                                    .collect(joining(",", "(", ")"))),
                reads.tables().stream()
                    .filter(table -> reads.whole().containsKey(table.id()))
                    .map(Table::name)))
        .as(sql)
        .containsExactlyInAnyOrder(expected.split(" ", -1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
"""
select price(id) from product | calls price()
select sum2(id) over () from product | calls sum2()
select p.price from product p | which is no column
select * from product where slug = 'now' | the clock
select localtimestamp from unnest(array[1, 2]) with ordinality | which is no column
select * from product tablesample system (1) | a sample
select * from product for update skip locked | skips locked rows
select * from product p join brand b join label l on true on true | not understood
with gone as (delete from product returning id) select * from gone | not understood
select 1; select 2 | not understood
""")
  void whatIsNotKnownToDependOnTablesAloneIsInDoubt(String sql, String doubt) throws SQLException {
    assertThat(reads(sql).doubt()).contains(doubt);
  }

  @ParameterizedTest
  @CsvSource({
    "NUMBER, 1.50, 1.5",
    "NUMBER, 100.00, 100",
    "NUMBER, 100, 100",
    "PADDED, 'a b  ', a b"
  })
  void equalValuesHaveOnePlainText(String kind, String text, String plain) throws Exception {
    Equality equality = (Equality) Equality.class.getField(kind).get(null);
    assertThat(equality.plain(text)).isEqualTo(plain);
  }
}
