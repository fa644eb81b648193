-- The orders again, for a case that leaves them unfit for any other.
\ir orders.sql
