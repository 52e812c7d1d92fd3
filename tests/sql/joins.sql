-- Each join type, with each strategy and each side built.

-- plan: FerroBroadcastHashJoin
SELECT /*+ BROADCAST(d) */ f.id, f.s, d.n, d.s FROM facts f INNER JOIN dims d ON f.k = d.k;
SELECT /*+ BROADCAST(d) */ f.id, d.n FROM facts f INNER JOIN dims d ON f.k = d.k AND f.tiny > d.n;
-- plan: FerroBroadcastHashJoin
SELECT /*+ BROADCAST(d) */ f.id, f.s, d.n, d.s FROM facts f LEFT JOIN dims d ON f.k = d.k;
SELECT /*+ BROADCAST(d) */ f.id, d.n FROM facts f LEFT JOIN dims d ON f.k = d.k AND f.tiny > d.n;
SELECT /*+ BROADCAST(d) */ f.id FROM facts f SEMI JOIN dims d ON f.k = d.k;
SELECT /*+ BROADCAST(d) */ f.id FROM facts f SEMI JOIN dims d ON f.k = d.k AND f.tiny > d.n;
SELECT /*+ BROADCAST(d) */ f.id FROM facts f ANTI JOIN dims d ON f.k = d.k;
SELECT /*+ BROADCAST(d) */ f.id FROM facts f ANTI JOIN dims d ON f.k = d.k AND f.tiny > d.n;

-- plan: FerroHashJoin
SELECT /*+ SHUFFLE_HASH(f) */ f.id, f.s, d.n, d.s FROM facts f INNER JOIN dims d ON f.k = d.k;
SELECT /*+ SHUFFLE_HASH(f) */ f.id, d.n FROM facts f INNER JOIN dims d ON f.k = d.k AND f.tiny > d.n;
-- plan: FerroHashJoin
SELECT /*+ SHUFFLE_HASH(f) */ f.id, f.s, d.n, d.s FROM facts f LEFT JOIN dims d ON f.k = d.k;
SELECT /*+ SHUFFLE_HASH(f) */ f.id, d.n FROM facts f LEFT JOIN dims d ON f.k = d.k AND f.tiny > d.n;
-- plan: FerroHashJoin
SELECT /*+ SHUFFLE_HASH(f) */ f.id, f.s, d.n, d.s FROM facts f RIGHT JOIN dims d ON f.k = d.k;
SELECT /*+ SHUFFLE_HASH(f) */ f.id, d.n FROM facts f RIGHT JOIN dims d ON f.k = d.k AND f.tiny > d.n;
-- plan: FerroHashJoin
SELECT /*+ SHUFFLE_HASH(f) */ f.id, f.s, d.n, d.s FROM facts f FULL JOIN dims d ON f.k = d.k;
SELECT /*+ SHUFFLE_HASH(f) */ f.id, d.n FROM facts f FULL JOIN dims d ON f.k = d.k AND f.tiny > d.n;
SELECT /*+ MERGE(f) */ d.* FROM dims d SEMI JOIN facts f ON f.k = d.n;
SELECT /*+ MERGE(f) */ d.* FROM dims d SEMI JOIN facts f ON f.k = d.k AND f.tiny > d.n + 60;
SELECT /*+ MERGE(f) */ d.* FROM dims d ANTI JOIN facts f ON f.k = d.n;
SELECT /*+ MERGE(f) */ d.* FROM dims d ANTI JOIN facts f ON f.k = d.k AND f.tiny > d.n + 60;

-- plan: FerroHashJoin
SELECT /*+ MERGE(d) */ f.id, f.s, d.n, d.s FROM facts f INNER JOIN dims d ON f.k = d.k;
SELECT /*+ MERGE(d) */ f.id, d.n FROM facts f INNER JOIN dims d ON f.k = d.k AND f.tiny > d.n;
-- plan: FerroHashJoin
SELECT /*+ MERGE(d) */ f.id, f.s, d.n, d.s FROM facts f LEFT JOIN dims d ON f.k = d.k;
SELECT /*+ MERGE(d) */ f.id, d.n FROM facts f LEFT JOIN dims d ON f.k = d.k AND f.tiny > d.n;
-- plan: FerroHashJoin
SELECT /*+ MERGE(d) */ f.id, f.s, d.n, d.s FROM facts f RIGHT JOIN dims d ON f.k = d.k;
SELECT /*+ MERGE(d) */ f.id, d.n FROM facts f RIGHT JOIN dims d ON f.k = d.k AND f.tiny > d.n;
-- plan: FerroHashJoin
SELECT /*+ MERGE(d) */ f.id, f.s, d.n, d.s FROM facts f FULL JOIN dims d ON f.k = d.k;
SELECT /*+ MERGE(d) */ f.id, d.n FROM facts f FULL JOIN dims d ON f.k = d.k AND f.tiny > d.n;
SELECT /*+ MERGE(d) */ f.id FROM facts f SEMI JOIN dims d ON f.k = d.k;
SELECT /*+ MERGE(d) */ f.id FROM facts f SEMI JOIN dims d ON f.k = d.k AND f.tiny > d.n;
SELECT /*+ MERGE(d) */ f.id FROM facts f ANTI JOIN dims d ON f.k = d.k;
SELECT /*+ MERGE(d) */ f.id FROM facts f ANTI JOIN dims d ON f.k = d.k AND f.tiny > d.n;

-- Nested loops, also where the broadcast side's rows without a match are wanted.
SELECT /*+ BROADCAST(f) */ f.id, d.n FROM facts f INNER JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(f) */ f.id, d.n FROM facts f LEFT JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(f) */ f.id, d.n FROM facts f RIGHT JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(f) */ f.id, d.n FROM facts f FULL JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(f) */ f.id FROM facts f SEMI JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(f) */ f.id FROM facts f ANTI JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(d) */ f.id, d.n FROM facts f INNER JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(d) */ f.id, d.n FROM facts f LEFT JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(d) */ f.id, d.n FROM facts f RIGHT JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(d) */ f.id, d.n FROM facts f FULL JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(d) */ f.id FROM facts f SEMI JOIN dims d ON f.tiny > d.n + 80;
SELECT /*+ BROADCAST(d) */ f.id FROM facts f ANTI JOIN dims d ON f.tiny > d.n + 80;
-- plan: FerroCartesianProduct
SELECT /*+ SHUFFLE_REPLICATE_NL(f) */ d.n, f.id, f.s FROM dims d JOIN facts f ON f.tiny > d.n + 80;
SELECT count(*) FROM facts CROSS JOIN dims;

-- Keys of each kind.
SELECT /*+ BROADCAST(f) */ f.id, d.n FROM facts f RIGHT JOIN dims d ON f.big = d.big;
SELECT f.id, d.n FROM facts f LEFT JOIN dims d ON f.id = d.n;
SELECT f.id, d.n FROM facts f JOIN dims d ON f.s = d.s AND f.k + 1 = d.k;
SELECT f.id, d.n FROM facts f JOIN dims d ON f.k <=> d.k AND f.s <=> d.s;
SELECT /*+ MERGE(a) */ a.id, b.id FROM facts a JOIN facts b ON a.wide = b.wide AND a.day = b.day;
SELECT p.id, q.id FROM edges p JOIN edges q ON p.d = -q.d;
SELECT p.id, q.id FROM edges p JOIN edges q ON p.l = q.l;
-- With little memory, no hash can divide this build side.
SELECT /*+ SHUFFLE_HASH(b) */ count(a.id), count(b.id), sum(a.id * b.id) FROM facts a FULL JOIN facts b ON a.flag = b.flag AND a.k < b.tiny - 80;
SELECT /*+ SHUFFLE_HASH(b) */ a.id FROM facts a ANTI JOIN facts b ON a.flag = b.flag AND a.k < b.tiny - 80;

SELECT f.id, e.n FROM facts f LEFT JOIN nothing e ON f.k = e.k;
SELECT id FROM facts WHERE k NOT IN (SELECT k FROM dims);
SELECT id FROM facts WHERE k NOT IN (SELECT n FROM dims WHERE n < 20);
SELECT id FROM facts WHERE k NOT IN (SELECT n FROM dims WHERE n < 0);
SELECT id FROM facts f WHERE flag OR EXISTS (SELECT 1 FROM dims d WHERE d.k = f.k AND d.n > f.tiny);
SELECT n FROM dims d WHERE n = 1 OR EXISTS (SELECT /*+ MERGE(f) */ 1 FROM facts f WHERE d.k = f.k AND f.tiny > 90);

-- A sort that Spark drops because a join keeps its input's order.
SELECT /*+ SHUFFLE_HASH(d) */ f.k, f.r, d.n
FROM (SELECT k, row_number() OVER (PARTITION BY k ORDER BY id) AS r FROM facts) f JOIN dims d ON f.k = d.k;

-- Without keys, only intervals that overlap are tried.
CREATE TABLE spans USING parquet AS
SELECT id, IF(id % 11 = 0, NULL, pmod(hash(id), 90)) AS low, pmod(hash(id), 90) + IF(id = 7, 60, id % 5 - 1) AS high FROM range(60);
SELECT /*+ BROADCAST(b) */ f.id, b.id FROM facts f LEFT JOIN spans b ON f.id BETWEEN b.low AND b.high AND f.k <> 2;
SELECT /*+ BROADCAST(f) */ f.id, b.id FROM facts f FULL JOIN spans b ON f.id > b.low AND b.high > f.id;
SELECT /*+ SHUFFLE_REPLICATE_NL(a) */ a.id, b.id FROM spans a JOIN spans b ON a.low <= b.high AND b.low < a.high;
SELECT id FROM spans b WHERE NOT EXISTS (SELECT * FROM facts WHERE k >= b.low AND k <= b.high);
SELECT /*+ BROADCAST(b) */ a.id, b.id FROM edges a JOIN edges b ON a.d >= b.d AND a.d <= -b.d;
