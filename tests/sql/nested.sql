CREATE TABLE baskets USING parquet AS
SELECT id, id % 5 AS shop,
  IF(id % 7 = 0, NULL, named_struct('city', IF(id % 3 = 0, NULL, concat('c', id % 4)), 'geo', named_struct('lat', id % 2 * -0.0D, 'n', id % 3))) AS place,
  IF(id % 11 = 0, NULL, transform(sequence(0, id % 4), n -> IF(n = 2, NULL, slice(array(n, NULL, id % 2), 1, int(n))))) AS grid,
  map('a', array(id), concat('k', id % 3), NULL) AS tags
FROM range(0, 300, 1, 2);

SELECT * FROM baskets;
SELECT place.geo.n, tags['a'][0], grid[1] FROM baskets WHERE place.city > 'c1';
SELECT place, grid, count(*) FROM baskets GROUP BY ALL;
SELECT grid, place.city FROM baskets ORDER BY grid DESC, place.city NULLS LAST;
SELECT id, rank() OVER (PARTITION BY place ORDER BY grid) FROM baskets;
SELECT /*+ MERGE(a) */ a.id, b.id FROM baskets a JOIN baskets b ON a.place = b.place AND a.grid = b.grid;
SELECT id, row, cell FROM baskets LATERAL VIEW OUTER explode(grid) AS row LATERAL VIEW posexplode(row) AS n, cell;
SELECT grid FROM baskets INTERSECT ALL SELECT grid FROM baskets WHERE shop = 1;
SELECT * FROM (SELECT shop, place.city, id FROM baskets) PIVOT (sum(id) FOR city IN ('c0', 'c1', 'c9', NULL));
SELECT id FROM baskets TABLESAMPLE (30 PERCENT) REPEATABLE (4);
SELECT id FROM baskets WHERE rand(3) < 0.5;
SELECT window.start, count(*) FROM baskets GROUP BY window(timestamp_seconds(id * 100), '1 hour', '30 minutes');
-- jvm: twice
SELECT transform(array(int(id) + 20, NULL), x -> twice(x) + shop) FROM baskets;
-- declines
SELECT shop, percentile_approx(id * 7919 % 1000, array(0.1, 0.5), 20), approx_count_distinct(grid) FROM baskets GROUP BY shop;
