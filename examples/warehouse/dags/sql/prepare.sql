CREATE TABLE IF NOT EXISTS orders (
    day date NOT NULL,
    order_id bigint PRIMARY KEY,
    country text,
    amount numeric
);
CREATE TABLE IF NOT EXISTS revenue (
    day date,
    country text,
    amount numeric NOT NULL,
    PRIMARY KEY (day, country)
);

-- So that a day can be run again.
DELETE FROM orders WHERE day = '{{ ds }}';
