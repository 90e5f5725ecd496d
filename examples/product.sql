-- The table behind the Keyv and the PHP recipe: psql "$DB_URL" -f examples/product.sql
create table if not exists recipe_product (id int primary key, name text not null, price int not null);
insert into recipe_product select id, 'Product ' || id, 10 from generate_series(1, 100) id on conflict do nothing;
