-- plan: FerroSort, rangepartitioning
SELECT * FROM facts ORDER BY s, k DESC, wide NULLS LAST, id;
SELECT id, x FROM facts ORDER BY x * -1 DESC NULLS FIRST, flag, id;
SELECT d, f2, id FROM pairs ORDER BY d, f2 DESC, id, l2;
SELECT s, y2, w FROM pairs ORDER BY s DESC, y2, w;
SELECT w, l2 FROM pairs ORDER BY w DESC, l2 DESC;
-- plan: FerroTopK
SELECT id, upper(CAST(k AS STRING)) FROM facts ORDER BY s DESC, price, id LIMIT 10;
SELECT id FROM facts ORDER BY big NULLS LAST, id LIMIT 5 OFFSET 90;
SELECT id FROM facts ORDER BY id OFFSET 590;
SELECT sum(id) FROM (SELECT id FROM facts ORDER BY k, id LIMIT 50);
-- plan: FerroCollectLimit
SELECT id * 2 FROM facts WHERE k > 30 LIMIT 4;
-- plan: FerroGlobalLimit
SELECT count(*) FROM (SELECT id FROM facts LIMIT 333 OFFSET 5);

-- plan: FerroUnion
SELECT k, s FROM facts UNION ALL SELECT k, s FROM dims UNION ALL SELECT k, s FROM nothing UNION ALL SELECT * FROM VALUES (1, 'a'), (2, NULL);
SELECT k, sum(n) FROM (SELECT k, count(*) AS n FROM facts GROUP BY k UNION ALL SELECT k, count(*) FROM dims GROUP BY k) GROUP BY k;
-- plan: FerroRange
SELECT id, id * 2 FROM range(100, -50, -7, 3);
SELECT count(*), max(id) FROM range(9223372036854775000, 9223372036854775807, 100);
-- plan: FerroCoalesce
SELECT /*+ COALESCE(1) */ * FROM facts;

-- Rows land in the partitions in which Spark puts them.
SELECT *, spark_partition_id() FROM (SELECT /*+ REPARTITION(7, s, wide, k) */ * FROM facts);
-- plan: RoundRobinPartitioning
SELECT *, spark_partition_id() FROM (SELECT /*+ REPARTITION(5) */ * FROM facts);
-- plan: SinglePartition
SELECT /*+ REPARTITION(1) */ * FROM pairs;
SELECT /*+ REPARTITION_BY_RANGE(3, s, x) */ * FROM facts;
SELECT /*+ REBALANCE(k) */ * FROM facts;
SELECT /*+ REPARTITION(1000, id) */ * FROM facts;
