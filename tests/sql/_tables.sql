-- Tables for all files.

-- Two files of rows with repeated values and nulls. Every double is exact, so sums are too.
CREATE TABLE facts USING parquet AS
SELECT
  CAST(id AS INT) AS id,
  IF(id % 11 = 3, NULL, CAST(pmod(hash(id), 37) AS INT)) AS k,
  IF(id % 13 = 5, NULL, xxhash64(id % 150)) AS big,
  IF(id % 7 = 1, NULL, CAST(pmod(hash(id, 1), 200) - 100 AS TINYINT)) AS tiny,
  IF(id % 17 = 2, NULL, pmod(hash(id, 2), 1000) / 8 - 50) AS x,
  IF(id % 19 = 4, NULL, CAST(pmod(hash(id, 3), 100000) / 100 - 300 AS DECIMAL(7, 2))) AS price,
  IF(id % 23 = 6, NULL, CAST(xxhash64(id % 90) AS DECIMAL(20, 0)) * 1000.001) AS wide,
  IF(id % 9 = 7, NULL, concat(repeat('prefix-', id % 4), chr(97 + id % 5), IF(id % 6 = 0, 'é', ''))) AS s,
  IF(id % 29 = 8, NULL, date_add(DATE'1999-12-01', CAST(id % 70 AS INT))) AS day,
  IF(id % 5 = 0, NULL, id % 3 = 0) AS flag
FROM range(0, 600, 1, 2);

CREATE TABLE dims USING parquet AS
SELECT
  IF(id = 7, NULL, CAST(id % 25 AS INT)) AS k,
  CAST(id AS INT) AS n,
  IF(id % 8 = 0, NULL, concat(repeat('prefix-', id % 3), chr(97 + id % 6))) AS s,
  xxhash64(id * 3) AS big
FROM range(0, 40, 1, 2);

CREATE TABLE nothing USING parquet AS SELECT * FROM dims WHERE n < 0;

-- The ends of each type's range.
CREATE TABLE edges USING parquet AS
SELECT /*+ COALESCE(1) */ * FROM VALUES
  (1, -128Y, -32768S, -2147483648, -9223372036854775808L, float('-inf'), double('-inf'), -99999.99, -99999999999999999999999999999999.999999, '', X''),
  (2, -1Y, -1S, -1, -1L, float('-0.0'), double('-0.0'), -0.01, -0.000001, ' a b ', X'FF'),
  (3, 0Y, 0S, 0, 0L, 0.0F, 0.0D, 0.00, 0.0, 'A', X'00'),
  (4, 1Y, 1S, 1, 1L, 0.5F, 2.675D, 0.05, 0.5, 'twelve bytes', X'0000'),
  (5, 7Y, 300S, 70000, 5000000000L, -2.5F, -1234.5D, 12.35, 12345678901234567890.123456, 'thirteen bytes', X'C328'),
  (6, 127Y, 32767S, 2147483647, 9223372036854775807L, 3.4E38F, 1.7E308D, 99999.99, 99999999999999999999999999999999.999999, 'thirteen byte', X'80'),
  (7, 2Y, 2S, 2, 2L, float('nan'), double('nan'), 2.50, 3.0, '日本語のテキスト', X'E697'),
  (8, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
  AS v(id, b, h, i, l, f, d, n, w, s, y);

CREATE TABLE pairs USING parquet AS
SELECT /*+ COALESCE(1) */ p.*, q.b AS b2, q.h AS h2, q.i AS i2, q.l AS l2, q.f AS f2, q.d AS d2, q.n AS n2, q.w AS w2, q.s AS s2, q.y AS y2
FROM edges p CROSS JOIN edges q;
