DELETE FROM revenue WHERE day = '{{ ds }}';

INSERT INTO revenue
SELECT day, country, sum(amount) FROM orders WHERE day = '{{ ds }}' GROUP BY day, country;
