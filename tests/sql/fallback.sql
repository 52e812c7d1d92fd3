-- An expression with no native form is called from inside the native operator.
-- jvm: twice
-- plan: FerroProject, on the JVM: [twice]
SELECT twice(id + 100) + 1, s FROM facts;
-- jvm: twice
SELECT k, sum(twice(id)) FROM facts WHERE id > 13 AND twice(id) > 40 GROUP BY k;
-- jvm: twice
SELECT IF(id = 13, 0, twice(id)) FROM facts;
-- error
SELECT twice(id) FROM facts;
-- jvm: regexp_replace, sin
SELECT regexp_replace(s, '(?<=x)-', '+'), length(soundex(s)), sin(x) FROM facts;
-- jvm: add
SELECT id, rand(7), monotonically_increasing_id() + k, spark_partition_id() FROM facts;
SELECT id, rand(1) FROM facts WHERE k = 1 UNION ALL SELECT n, rand(2) FROM dims;
SELECT /*+ BROADCAST(d) */ f.id FROM (SELECT * FROM facts WHERE rand(3) < 0.5) f JOIN dims d ON f.id = d.n;

-- Types that the engine does not know pass through it.
-- jvm: make_interval
SELECT /*+ REPARTITION(3, id) */ id, array(k, tiny), named_struct('s', s, 'w', wide), map(id, s), make_interval(0, k, 0, id), NULL FROM facts;

-- Any other operator runs on Spark, between transitions.
-- fallback: ObjectHashAggregate
-- plan: FerroFromRow, FerroToRow
SELECT k, size(histogram_numeric(id, 2)), sum(price) FROM facts GROUP BY k;
-- fallback: Project, Filter, Generate, Scan parquet spark_catalog.default.facts
SELECT n, input_file_name() FROM facts LATERAL VIEW explode(array(id, k)) AS n WHERE id > 0;

-- A broadcast of Ferro's serves a join of Spark's.
SET spark.ferro.keepOnJvm = BroadcastHashJoin;
-- fallback: BroadcastHashJoin, Project
-- plan: FerroBroadcastExchange
SELECT /*+ BROADCAST(d) */ f.id, d.n FROM facts f JOIN dims d ON array(f.k) = array(d.k);
RESET spark.ferro.keepOnJvm;

CREATE TABLE in_orc USING orc AS SELECT * FROM facts;
-- fallback: Scan orc spark_catalog.default.in_orc
-- plan: FerroFromColumns
SELECT s, sum(wide), max(day) FROM in_orc WHERE k > 0 GROUP BY s;
CREATE TABLE edges_in_orc USING orc AS SELECT *, array(s, NULL) AS a, map(id, named_struct('w', w, 'd', d)) AS m FROM edges;
-- fallback: Scan orc spark_catalog.default.edges_in_orc
-- plan: FerroFromColumns
SELECT /*+ REPARTITION(2, id) */ * FROM edges_in_orc;
