-- The city is the one that the customer lived in at the time of the sale.
select c.city, d.year, sum(f.amount) as amount, count(*) as orders
from mart.fact_sales f
join mart.dim_customer c on c.customer_key = f.customer_key
join mart.dim_date d on d.date_key = f.date_key
group by c.city, d.year
