-- ansi: error
SELECT b + b2, h - h2, i * i2, l + l2, l * l2, -i, abs(l), -b FROM pairs;
-- ansi
SELECT id + k, k * 3L - id, -k, abs(tiny), k % 5, pmod(tiny - 1, 7), id div 7, x / 4 FROM facts;
-- ansi: error
SELECT i % i2, l % l2, b % b2, pmod(i, i2), pmod(l, l2), l div l2, d / d2, d % d2, f % f2 FROM pairs;
-- ansi
SELECT try_add(i, i2), try_subtract(l, l2), try_multiply(h, h2), try_divide(i, i2), try_divide(w, n2) FROM pairs;
SELECT d + d2, f - f2, d * d2, f * f2, -d, abs(f), sqrt(d), ceil(d), floor(d) FROM pairs;
SELECT round(x / 7, 2), round(x, 2), round(id / 1000 + 0.0005D, 3), round(-x), round(k, 1) FROM facts;
-- declines
SELECT round(d, 2), round(d) FROM edges;
SELECT i & i2, l | l2, b ^ b2, ~h, shiftleft(i, i2), shiftright(l, i2), shiftrightunsigned(i, i2) FROM pairs;

SELECT b = b2, h < h2, i <= i2, l > l2, f >= f2, d = d2, d < d2, n < n2, w >= w2, s = s2, s < s2, y > y2, d <=> d2, s <=> s2 FROM pairs;
SELECT i = 1, 1 < l, d = 0, d >= double('nan'), f < 0.5F, s = 'twelve bytes', s = 'thirteen byte', s > 'A', w <= 0.5 FROM edges;
SELECT i IN (1, 2), i IN (1, NULL), d IN (0, double('nan')), s IN ('A', 'thirteen bytes', NULL), n NOT IN (0.05, 2.5) FROM edges;
SELECT k IN (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233), s IN ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'prefix-b') FROM facts;
SELECT flag AND k > 9, flag OR k > 9, NOT flag, (k = 1 AND flag AND x > 0) OR s IS NULL OR tiny < -90, flag IS NOT NULL FROM facts;
SELECT CASE WHEN k < 5 THEN s WHEN flag THEN 'flagged, and at some length' WHEN x > 0 THEN NULL ELSE concat(s, '!') END,
  IF(flag, price, 0), CASE k WHEN 1 THEN x END, coalesce(k, tiny, -1), coalesce(s, CAST(k AS STRING)), nullif(k, 3), nvl2(s, 1, id)
FROM facts;
SELECT hash(b, h, i, l, f, d, n, w, s, y), xxhash64(b, h, i, l, f, d, n, w, s, y), hash(i > 0) FROM edges;
SELECT hash(wide, day, s), xxhash64(wide, day, s) FROM facts;

SELECT length(s), substring(s, i2), substring(s, 2, 3), substring(s, -3, 2), substring(s, i, i2), substring(s, -20, 15), concat(s, s2), concat(y, y2),
  trim(s), ltrim(s), rtrim(s), startswith(s, s2), endswith(s, s2), contains(s, s2)
FROM pairs;
SELECT s LIKE 'pre%', s LIKE '%é', s LIKE '%x-b%', s LIKE 'p%-%-%a', s LIKE '%fix%fix%', s LIKE 'prefix-%prefix-' FROM facts;
SELECT upper(s), lower(s) FROM edges WHERE id < 7;
-- declines
SELECT upper(s), lower(s), length(CAST(y AS STRING)), CAST(substring(CAST(y AS STRING), 1, 1) AS BINARY) FROM edges;
SELECT year(day), quarter(day), month(day), dayofmonth(day), dayofyear(day), dayofweek(day), weekofyear(day),
  date_add(day, k), date_sub(day, 400), datediff(day, DATE'2000-01-01'), day + INTERVAL 30 DAYS
FROM facts;

-- Casts.
-- ansi: error
SELECT CAST(l AS INT), CAST(i AS TINYINT), CAST(d AS INT), CAST(f AS BIGINT), CAST(d AS SMALLINT), CAST(l AS DECIMAL(10, 2)) FROM edges;
-- ansi
SELECT CAST(b AS BIGINT), CAST(l AS FLOAT), CAST(i AS DOUBLE), CAST(d AS FLOAT), CAST(f AS DOUBLE), CAST(d AS BOOLEAN), CAST(i AS BOOLEAN),
  CAST(n AS BOOLEAN), CAST(i > 0 AS INT), CAST(i > 0 AS DOUBLE), CAST(n AS DOUBLE), CAST(w AS DOUBLE), CAST(n AS INT), CAST(l AS DECIMAL(30, 5)),
  CAST(l AS STRING), CAST(n AS STRING), CAST(w AS STRING), CAST(i > 0 AS STRING), CAST(s AS BINARY)
FROM edges;
-- ansi
-- declines
SELECT try_cast(l AS INT), try_cast(d AS INT), try_cast(w AS DECIMAL(5, 1)), try_cast(w AS BIGINT), try_cast(s AS INT) FROM edges;
-- ansi
SELECT CAST(CAST(big AS STRING) AS BIGINT), CAST(day AS STRING), CAST(concat('20', CAST(10 + id % 80 AS STRING), '-02-28') AS DATE) FROM facts;

SELECT CAST(x / 7 AS DECIMAL(9, 6)), CAST(id / 1000 + 0.0005D AS DECIMAL(4, 3)), CAST(CAST(x / 3 AS FLOAT) AS DECIMAL(30, 9)) FROM facts;
-- ansi: error
-- declines
SELECT CAST(d AS DECIMAL(10, 2)) FROM edges;

SELECT CAST(id / 7 AS STRING), CAST(-x AS STRING), CAST(id * 1000.5D AS STRING) FROM facts;
-- declines
SELECT CAST(d AS STRING) FROM edges;

-- Decimals.
-- ansi
SELECT n + n2, n - 1, n * n2, n * n2 * n2 * (1 - n), n / 3, n % 0.7, -n, abs(n), -CAST(n AS DECIMAL(30, 2)), round(n, 1), round(w, 3), round(n), CAST(n AS DECIMAL(7, 1)) FROM pairs;
-- ansi: error
SELECT w + w2, w - n2, w * w2, w * n2, w / w2, n / w2, w / n2, n / n2, w % w2, n % w2, CAST(w AS DECIMAL(38, 10)), CAST(n AS DECIMAL(3, 1)) FROM pairs;
SELECT wide * wide, wide / price, wide * price, wide + price, price / wide, wide % price FROM facts;
SET spark.sql.decimalOperations.allowPrecisionLoss = false;
SELECT w + n2, w * n2, w / n2, n / w2, w * w2 FROM pairs;

-- Several groups of one match, some of which take no part in it.
-- declines
SELECT regexp_extract(s, '^(prefix-)?(x)?([a-c].*)$', 0), regexp_extract(s, '^(prefix-)?(x)?([a-c].*)$', 1), regexp_extract(s, '^(prefix-)?(x)?([a-c].*)$', 2),
  IF(flag, regexp_extract(s, '^(prefix-)?(x)?([a-c].*)$', 3), regexp_extract(concat(s, '\n'), '(.)(.)$', 1)), regexp_extract(concat(s, '\n'), '(.)(.)$', 2)
FROM facts;

-- Several paths in one document, of which one leads through another.
CREATE TABLE documents USING parquet AS SELECT * FROM VALUES ('{"a": {"b": 1.50, "c": [null, "x\\ny"]}, "d": null}'), ('{"a": {"b": 1, "b": 2}, "d": "a text of some length"}'),
  ('{"d": true, "a": {"c": ['), ('[1]'), ("{'d': 1}"), (NULL) AS v(j);
-- declines
SELECT get_json_object(j, '$.a.b'), get_json_object(j, '$.a.c[0]'), get_json_object(j, '$.a.c[1]'), get_json_object(j, '$.a'), get_json_object(j, '$.d'),
  get_json_object(j, "$['d']"), get_json_object(j, '$[0]'), split(j, '\\"'), split(j, ' '), split(j, ']') FROM documents;
