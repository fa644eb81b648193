-- Each order, with the profile that its customer had then. An order from before the customer's
-- first recorded version has none.
select o.id, o.customer_id, o.ordered_at, o.amount, c.plan,
       case when c.points >= 100 then 'gold' when c.points < 100 then 'basic' end as level
from shop.orders o
left join shop.customers__history c
  on c.id = o.customer_id
  and o.ordered_at >= c._valid_from and o.ordered_at < coalesce(c._valid_to, '9999-12-31')
