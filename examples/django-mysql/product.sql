-- The table behind shop.py: mysql shop < examples/django-mysql/product.sql
create table shop_product (id int primary key, name varchar(200) not null, price decimal(10, 2) not null);
insert into shop_product values (1, 'Product 1', 10), (2, 'Product 2', 10), (3, 'Product 3', 10);
