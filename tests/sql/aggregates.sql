-- ansi
-- plan: FerroHashAggregate, FerroExchange
SELECT k, count(*), count(s), count(s, tiny), sum(tiny), sum(x), sum(price), sum(wide), avg(id), avg(price), avg(wide), avg(price * price) FROM facts GROUP BY k;
-- ansi
SELECT count(*), sum(k), sum(x), sum(price), sum(wide), avg(x), avg(wide), min(s), max(s), min(day), max(wide), bool_and(flag), bool_or(flag) FROM facts;
-- ansi
SELECT count(*), count(k), sum(k), sum(CAST(k AS DECIMAL(20, 2))), avg(k), avg(CAST(k AS DECIMAL(20, 2))), min(s), stddev(k), first(k) FROM nothing;
SELECT s, flag, day, count(*), min(x), max(price), bit_and(tiny), bit_or(big), bit_xor(id) FROM facts GROUP BY s, flag, day;
SELECT big, tiny, wide, x, count(*) FROM facts GROUP BY big, tiny, wide, x;
SELECT wide, count(*) FROM facts GROUP BY wide;
SELECT big, min(s), max(s) FROM facts GROUP BY big ORDER BY big;
SELECT id % 3 + 1, sum(k) * 2 + count(*) FROM facts GROUP BY id % 3 HAVING count(k) > 0;
SELECT DISTINCT b, h, i, l, f, d, n, w, s, y FROM pairs;
SELECT l, count(*), min(d2), max(d2), min(f2), max(y2) FROM pairs GROUP BY l;
SELECT d * d2, count(*) FROM pairs GROUP BY d * d2;
SELECT id, first(s2), last(s2), first(i2, true), last(w2, true) FROM pairs GROUP BY id;
SELECT id, sum(w), avg(w), sum(l) FROM pairs GROUP BY id;
SELECT k, sum(x) FILTER (WHERE flag), count(*) FILTER (WHERE s > 'b'), count_if(tiny > 0) FROM facts GROUP BY k;
SELECT id, var_pop(h2), var_samp(h2), stddev_pop(n2), stddev_samp(b2), skewness(h2), kurtosis(h2), stddev(d2) FROM pairs GROUP BY id;
SELECT flag, count(DISTINCT k), sum(id) FROM facts GROUP BY flag;
-- plan: FerroExpand
SELECT flag, count(DISTINCT k), sum(DISTINCT price), count(DISTINCT s) FILTER (WHERE id > 9), avg(x) FROM facts GROUP BY flag;
SELECT s, flag, grouping(s), grouping_id(), sum(price) FROM facts GROUP BY ROLLUP (s, flag);
SELECT k, flag, count(*) FROM facts GROUP BY CUBE (k, flag);
SELECT k, s, max(id) FROM facts GROUP BY GROUPING SETS ((k), (s), ());
SELECT k FROM facts INTERSECT SELECT k FROM dims;
SELECT s FROM facts EXCEPT SELECT s FROM dims;
