create table offers (sku text primary key, title text not null, price decimal(9, 2) not null);
insert into offers values ('W-2', 'Hex nut', 0.15), ('W-3', 'Washer', 0.05);
