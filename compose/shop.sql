create table product (
  id bigint primary key,
  name text not null,
  category text not null,
  price numeric(8, 2) not null,
  sold integer not null
);

insert into product
select n, 'Product ' || n, (array['books', 'garden', 'kitchen', 'toys'])[1 + n % 4], 4.99 + n % 90, n * 7919 % 1000
from generate_series(1, 5000) n;
