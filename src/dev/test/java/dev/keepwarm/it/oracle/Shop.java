package dev.keepwarm.it.oracle;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** An ordinary shop's tables, with the default replica identity, and its caches and changes. */
final class Shop {
  /**
   * A cache, and what an ideal tracker of rows knows of it.
   *
   * @param readers for each table, a query for the keys whose equalities its row {@code r}
   *     satisfies
   */
  record Cache(Query query, Map<String, String> readers) {}

  /** A statement that changes at most the one row {@code r} that fits the condition. */
  record Change(String table, String row, String sql) {}

  private static final int BRANDS = 30;
  private static final int CATEGORIES = 40;
  private static final int PRODUCTS = 200;
  private static final int USERS = 100;
  private static final int ORDERS = 300;
  private static final int LINES = 900;
  private static final int REVIEWS = 800;
  private static final List<String> LOCALES = List.of("en", "de", "fr");

  private Shop() {}

  /** Every tenth row is left out, so that some keys have no row and there is room for inserts. */
  static void create(Database db) throws SQLException {
    db.run(
        """
        create table brand (id bigint primary key, name text not null);
        create table product (id bigint primary key, slug text not null unique, brand_id bigint, category_id int not null, name text not null, price numeric(8,2) not null, listed boolean not null);
        create table orders (id bigint primary key, user_id bigint not null, status text not null);
        create table order_line (id bigint primary key, order_id bigint not null, quantity int not null);
        create table review (id bigint primary key, product_id bigint not null, stars int not null);
        create table translation (product_id bigint, locale text, name text not null, primary key (product_id, locale));
        create index on product (category_id, price);
        create index on orders (user_id);
        create index on order_line (order_id);
        create index on review (product_id);
        insert into brand select i, 'brand ' || i from generate_series(1, %1$d) i;
        insert into product select i, 'slug-' || i, 1 + i %% %1$d, 1 + i / 3 %% %2$d, 'product ' || i, i * 37 %% 100, i %% 7 > 0 from generate_series(1, %3$d) i where i %% 10 > 0;
        insert into orders select i, 1 + i / 2 %% %4$d, 'new' from generate_series(1, %5$d) i where i %% 10 > 0;
        insert into order_line select i, 1 + i / 2 %% %5$d, 1 + i %% 4 from generate_series(1, %6$d) i where i %% 10 > 0;
        insert into review select i, 1 + i / 3 %% %3$d, 1 + i %% 5 from generate_series(1, %7$d) i where i %% 10 > 0;
        insert into translation select i, l, l || i from generate_series(1, %3$d) i, unnest('{en,de,fr}'::text[]) l where l = 'en' or (i + ascii(l)) %% 3 > 0;
        analyze"""
            .formatted(BRANDS, CATEGORIES, PRODUCTS, USERS, ORDERS, LINES, REVIEWS));
  }

  static List<Cache> caches() {
    String product =
        "select p.name || ' by ' || b.name || ' at ' || p.price as v from product p join brand b on b.id = p.brand_id where ";
    String ofBrand = " from brand r join product p on p.brand_id = r.id";
    String locales = "unnest('{en,de,fr}'::text[]) l";
    List<List<String>> localised = new ArrayList<>();
    for (int id = 1; id <= PRODUCTS; id++) {
      for (String locale : LOCALES) {
        localised.add(List.of(Integer.toString(id), locale));
      }
    }
    return List.of(
        cache(
            "product",
            product + "p.id = cast(:key as bigint)",
            false,
            numbered("", PRODUCTS),
            Map.of("product", "select r.id from product r", "brand", "select p.id" + ofBrand)),
        cache(
            "product-by-slug",
            product + "p.slug = :key",
            false,
            numbered("slug-", PRODUCTS),
            Map.of("product", "select r.slug from product r", "brand", "select p.slug" + ofBrand)),
        cache(
            "orders",
            "select concat(o.id, ' ', o.status, ' ', l.id, ' x', l.quantity) as v from orders o left join order_line l on l.order_id = o.id where o.user_id = cast(:key as bigint) order by o.id, l.id",
            true,
            numbered("", USERS),
            Map.of(
                "orders",
                "select r.user_id from orders r",
                "order_line",
                "select o.user_id from order_line r join orders o on o.id = r.order_id")),
        cache(
            "category",
            "select name || ' at ' || price as v from product where category_id = cast(:key as int) and listed order by price, id limit 3",
            true,
            numbered("", CATEGORIES),
            Map.of("product", "select r.category_id from product r")),
        cache(
            "rating",
            "select concat(round(avg(stars), 2), ' of ', count(*)) as v from review where product_id = cast(:key as bigint)",
            false,
            numbered("", PRODUCTS),
            Map.of("review", "select r.product_id from review r")),
        cache(
            "localised",
            "select t.name || ' at ' || p.price as v from product p join translation t on t.product_id = p.id where p.id = cast(:id as bigint) and t.locale in (:part, 'en') order by t.locale = 'en' limit 1",
            false,
            new Query.Keys(List.of("id", "part"), localised, null),
            Map.of(
                "product",
                "select r.id || ':' || l from product r, " + locales,
                "translation",
                "select r.product_id || ':' || l from translation r join "
                    + locales
                    + " on r.locale in (l, 'en')")));
  }

  private static Cache cache(
      String name, String sql, boolean isList, Query.Keys keys, Map<String, String> readers) {
    return new Cache(
        new Query(name, "shop", sql, null, isList, keys, readers.keySet(), false), readers);
  }

  private static Query.Keys numbered(String prefix, int count) {
    return new Query.Keys(
        List.of("key"),
        IntStream.rangeClosed(1, count).mapToObj(i -> List.of(prefix + i)).toList(),
        null);
  }

  static Change change(Dice dice) {
    String name = Table.label(dice);
    int brand = 1 + dice.below(BRANDS);
    int category = 1 + dice.below(CATEGORIES);
    int product = 1 + dice.below(PRODUCTS);
    int user = 1 + dice.below(USERS);
    int order = 1 + dice.below(ORDERS);
    int small = 1 + dice.below(5);
    return switch (dice.below(11)) {
      case 0 -> of(dice, "brand", BRANDS, name, "name = " + name);
      case 1, 2, 3 -> {
        // A slug that is free, and that is often a cached key.
        String slug =
            "coalesce((select min('slug-' || i) from generate_series(%d, %d) i where not exists (select from product where slug = 'slug-' || i)), %s)"
                .formatted(product, product + 5, name);
        yield of(
            dice,
            "product",
            PRODUCTS,
            "%s, %d, %d, %s, %d, true".formatted(slug, brand, category, name, small),
            "name = " + name,
            "price = " + dice.below(100),
            "listed = not listed",
            "brand_id = " + dice.oneOf("null", Integer.toString(brand), Integer.toString(brand)),
            "category_id = " + category,
            "slug = " + slug);
      }
      case 4 ->
          of(dice, "orders", ORDERS, user + ", 'new'", "status = " + name, "user_id = " + user);
      case 5, 6 ->
          of(
              dice,
              "order_line",
              LINES,
              order + ", 1",
              "quantity = " + small,
              "order_id = " + order);
      case 7, 8 ->
          of(
              dice,
              "review",
              REVIEWS,
              product + ", 5",
              "stars = " + small,
              "product_id = " + product);
      default -> {
        String locale = "'" + dice.pick(LOCALES) + "'";
        String row = "r.product_id = %d and r.locale = %s".formatted(product, locale);
        yield new Change(
            "translation",
            row,
            dice.chance(25)
                ? "delete from translation r where " + row
                : "insert into translation values (%d, %s, %s) on conflict (product_id, locale) do update set name = excluded.name"
                    .formatted(product, locale, name));
      }
    };
  }

  /** An insert with these further values, a delete, or one of the updates. */
  private static Change of(Dice dice, String table, int rows, String values, String... updates) {
    int roll = dice.below(10);
    int id = roll < 2 ? 10 * (1 + dice.below(rows / 10)) : 1 + dice.below(rows);
    String row = "r.id = " + id;
    String sql =
        switch (roll) {
          case 0, 1 ->
              "insert into %s values (%d, %s) on conflict do nothing".formatted(table, id, values);
          case 2 -> "delete from %s r where %s".formatted(table, row);
          default -> "update %s r set %s where %s".formatted(table, dice.oneOf(updates), row);
        };
    return new Change(table, row, sql);
  }
}
