-- plan: FerroWindow
SELECT id, row_number() OVER u, ntile(4) OVER u, ntile(100) OVER u, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w
FROM facts WINDOW w AS (PARTITION BY s ORDER BY k DESC), u AS (PARTITION BY s ORDER BY k DESC, id);
SELECT id, lag(s) OVER w, lead(wide, 2) OVER w, lag(x, 3, -1) OVER w, lead(k, -1, id) OVER w, lag(tiny, 0) OVER w,
  lag(tiny, 2) IGNORE NULLS OVER w, lead(s) IGNORE NULLS OVER w, nth_value(s, 3) OVER w, nth_value(tiny, 2) IGNORE NULLS OVER w
FROM facts WINDOW w AS (PARTITION BY k ORDER BY id);
-- ansi
SELECT id, sum(price) OVER w, avg(wide) OVER w, count(s) OVER w, max(s) OVER w, sum(tiny) OVER (), avg(price) OVER (PARTITION BY s, k)
FROM facts WINDOW w AS (PARTITION BY flag ORDER BY k);
-- ansi
SELECT id, sum(tiny) OVER w, sum(x / 3) OVER w, sum(wide) OVER w, min(s) OVER w, max(x) OVER w, count(*) OVER w, stddev(x) OVER w,
  first(s) OVER w, last(tiny, true) OVER w, nth_value(k, 2) OVER w
FROM facts WINDOW w AS (PARTITION BY flag ORDER BY id ROWS BETWEEN 4 PRECEDING AND 2 FOLLOWING);
SELECT id,
  sum(k) OVER (PARTITION BY s ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING),
  min(x) OVER (PARTITION BY s ORDER BY id ROWS BETWEEN 5 PRECEDING AND 3 PRECEDING),
  count(*) OVER (PARTITION BY s ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 30 FOLLOWING),
  max(k) OVER (PARTITION BY s ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
FROM facts;
SELECT id,
  sum(id) OVER (PARTITION BY flag ORDER BY k RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING),
  sum(id) OVER (PARTITION BY flag ORDER BY k DESC NULLS FIRST RANGE BETWEEN 3 PRECEDING AND 1 PRECEDING),
  sum(id) OVER (ORDER BY x NULLS LAST RANGE BETWEEN CURRENT ROW AND 2 FOLLOWING),
  sum(id) OVER (ORDER BY price RANGE BETWEEN 10.5 PRECEDING AND UNBOUNDED FOLLOWING),
  sum(id) OVER (ORDER BY day RANGE BETWEEN 3 PRECEDING AND CURRENT ROW)
FROM facts;
SELECT id, rank() OVER (ORDER BY d), dense_rank() OVER (PARTITION BY f ORDER BY w2, y2) FROM pairs;
-- plan: FerroWindowGroupLimit
SELECT * FROM (SELECT id, rank() OVER (PARTITION BY s ORDER BY k) AS r FROM facts) WHERE r <= 3;
SELECT * FROM (SELECT id, dense_rank() OVER (PARTITION BY flag ORDER BY day DESC) AS r FROM facts) WHERE r < 3;
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) AS r FROM facts) WHERE r = 1;
