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
-- jvm: regexp_replace, soundex, sin
SELECT regexp_replace(s, '(?<=x)-', '+'), length(soundex(s)), sin(x) FROM facts;
-- jvm: rand, add, spark_partition_id
SELECT id, rand(7), monotonically_increasing_id() + k, spark_partition_id() FROM facts;
-- jvm: rand
SELECT id, rand(1) FROM facts WHERE k = 1 UNION ALL SELECT n, rand(2) FROM dims;
-- jvm: lessthan
SELECT /*+ BROADCAST(d) */ f.id FROM (SELECT * FROM facts WHERE rand(3) < 0.5) f JOIN dims d ON f.id = d.n;

-- Types that the engine does not know pass through it.
-- jvm: array, map, make_interval
SELECT /*+ REPARTITION(3, id) */ id, array(k, tiny), named_struct('s', s, 'w', wide), map(id, s), make_interval(0, k, 0, id), NULL FROM facts;

-- Any other operator runs on Spark, between transitions.
-- fallback: Generate
-- jvm: array
-- plan: FerroFromRow, FerroToRow
SELECT e, count(*) FROM (SELECT explode(a) AS e FROM (SELECT /*+ REPARTITION(2) */ array(k, tiny) AS a FROM facts)) GROUP BY e;
-- fallback: ObjectHashAggregate
SELECT k, sort_array(collect_list(id)), sum(price) FROM facts GROUP BY k;
-- fallback: Project, Scan parquet spark_catalog.default.facts
SELECT id, length(input_file_name()) > 0 FROM facts;

-- A broadcast of Ferro's serves a join of Spark's.
-- fallback: BroadcastHashJoin, Project
-- plan: FerroBroadcastExchange
SELECT /*+ BROADCAST(d) */ f.id, d.n FROM facts f JOIN dims d ON array(f.k) = array(d.k);

CREATE TABLE in_orc USING orc AS SELECT * FROM facts;
-- fallback: Scan orc spark_catalog.default.in_orc
SELECT s, sum(wide), max(day) FROM in_orc GROUP BY s;
