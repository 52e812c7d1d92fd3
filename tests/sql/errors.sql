-- An error is raised for exactly the rows on which Spark evaluates an expression.
CREATE TABLE texts USING parquet AS
SELECT /*+ COALESCE(1) */ CAST(id AS INT) AS id, IF(id = 30, 'thirty', CAST(id % 3 AS STRING)) AS text FROM range(0, 60, 1, 1);

SET spark.sql.ansi.enabled = true;
SELECT CASE WHEN k != 0 THEN id / k END, IF(k = 0, 0, id % k), k = 0 OR id / k > 1, coalesce(id, 1 / (id - id)) FROM facts;
SELECT id FROM facts WHERE k != 0 AND id / k > 20;
-- error
SELECT id FROM facts WHERE id / k > 20;
SELECT CAST(text AS INT) FROM texts LIMIT 10;
-- declines
SELECT id FROM texts WHERE CAST(text AS INT) = 1 LIMIT 5;
-- error
SELECT id FROM texts WHERE CAST(text AS INT) = 1 LIMIT 15;
-- The dictionary holds a value that no selected row does.
SELECT CAST(text AS INT) FROM texts WHERE id != 30;
-- Spark's generated code computes a projection only for the rows that a join keeps.
-- declines
SELECT /*+ BROADCAST(d) */ t.number + d.n FROM (SELECT id, CAST(text AS INT) AS number FROM texts) t JOIN dims d ON t.id = d.k;
-- error
SELECT /*+ BROADCAST(d) */ t.number + d.n FROM (SELECT id, CAST(text AS INT) AS number FROM texts) t JOIN dims d ON t.id = d.n;
-- But it computes every key, also of a row that another key rules out.
-- error
SELECT /*+ BROADCAST(d) */ t.id FROM texts t JOIN dims d ON t.id = d.k AND CAST(t.text AS INT) = d.n;
-- error: before 4.3
-- declines
SELECT split_part(text, 'i', IF(id = 30, -2147483648, 1)) FROM texts;
-- error
SELECT sum(CAST(text AS INT)) FROM texts;
SELECT sum(CAST(text AS INT)) FILTER (WHERE id < 30) FROM texts;
-- error
SELECT sum(l) FROM edges WHERE l > 0;
-- error
SELECT sum(w) FROM pairs WHERE w > 0 GROUP BY id;
-- error
SELECT avg(w) FROM pairs WHERE w > 0 GROUP BY id;
-- error
SELECT f.id FROM facts f JOIN dims d ON f.k = d.k AND f.id / (d.n + f.k - f.k) > 1;

-- Without adaptive execution, a join with an empty broadcast still reads its other side.
SET spark.sql.ansi.enabled = true;
SET spark.sql.adaptive.enabled = false;
-- error
SELECT id FROM texts t SEMI JOIN nothing d ON t.id = d.k WHERE CAST(text AS INT) = 1;
