create schema if not exists catalog;
create table if not exists catalog.text (
  id bigint, locale text, name text not null, primary key (id, locale));
create table if not exists catalog.price (
  tenant text, id bigint, amount numeric(8, 2) not null, primary key (tenant, id));
create table if not exists catalog.review (
  id bigint, number int, stars int not null, body text not null, primary key (id, number));

insert into catalog.text values (1, 'en', 'Kettle'), (1, 'de', 'Wasserkocher'), (2, 'en', 'Teapot'), (2, 'de', 'Teekanne')
on conflict do nothing;
insert into catalog.price values ('north', 1, 24.90), ('north', 2, 14.50), ('south', 1, 22.00) on conflict do nothing;
insert into catalog.review values (1, 1, 5, 'Boils fast.'), (1, 2, 3, 'A little loud.') on conflict do nothing;
