SELECT id, (SELECT max(s) FROM dims), (SELECT min(k) FROM nothing) FROM facts WHERE price > (SELECT avg(price) FROM facts);
-- Spark merges these into one subquery that gives a struct.
SELECT id FROM facts WHERE k BETWEEN (SELECT min(n) + 5 FROM dims) AND (SELECT max(n) - 20 FROM dims);
SELECT id FROM facts f WHERE tiny > (SELECT avg(n) FROM dims d WHERE d.k = f.k);
SELECT id, k IN (SELECT n FROM dims WHERE n < 9) FROM facts;
-- error
SELECT id FROM facts WHERE k = (SELECT n FROM dims);
-- plan: ReusedExchange
WITH totals AS (SELECT k, sum(id) AS total FROM facts WHERE k IS NOT NULL GROUP BY k)
SELECT /*+ MERGE(a) */ a.k, a.total, b.total FROM totals a JOIN totals b ON a.k = b.k;
-- These differ only in their filters and join types, and must not be taken for each other.
SELECT k, count(*) FROM facts WHERE id < 100 GROUP BY k UNION ALL SELECT k, count(*) FROM facts WHERE id < 200 GROUP BY k;
SELECT f.k, count(*) FROM facts f SEMI JOIN dims d ON f.k = d.k AND f.id > d.n GROUP BY f.k
UNION ALL SELECT f.k, count(*) FROM facts f ANTI JOIN dims d ON f.k = d.k AND f.id > d.n GROUP BY f.k;

CREATE TABLE by_k USING parquet PARTITIONED BY (k) AS SELECT id, s, k FROM facts WHERE k < 8 OR k IS NULL;
-- plan: dynamicpruning
SELECT f.id, d.n FROM by_k f JOIN dims d ON f.k = d.k WHERE d.s = 'prefix-b';

CREATE TABLE bucketed USING parquet CLUSTERED BY (k) SORTED BY (k) INTO 4 BUCKETS AS SELECT id, k FROM facts;
SET spark.sql.autoBroadcastJoinThreshold = -1;
-- plan: Bucketed: true
SELECT b.id, d.n FROM bucketed b JOIN dims d ON b.k = d.k;
SELECT k, count(*) FROM bucketed WHERE k IN (1, 2) GROUP BY k;

SET spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold = 1;
-- plan: might_contain
SELECT f.id, d.n FROM facts f JOIN dims d ON f.k = d.k WHERE d.s = 'prefix-b';
SET spark.ferro.keepOnJvm = might_contain;
-- Spark probes the filter that Ferro built.
-- plan: might_contain
-- jvm: might_contain
-- fallback: Scan orc spark_catalog.default.facts_in_orc
SELECT f.id, d.n FROM facts_in_orc f, dims d WHERE f.k = d.k AND d.s = 'prefix-b';
CREATE TABLE facts_in_orc USING orc AS SELECT id, k FROM facts;
