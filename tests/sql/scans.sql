-- plan: FerroScan
SELECT * FROM edges;
SELECT count(*) FROM facts;
SELECT id FROM edges WHERE d > 1E300 OR s = '日本語のテキスト' OR w < -1 OR i IS NULL;

CREATE TABLE temporal USING parquet AS
SELECT id, timestamp_micros(id * 1234567890123 - 99999999999999) AS instant, CAST(day AS TIMESTAMP_NTZ) AS local,
  make_ym_interval(0, k) AS months, make_dt_interval(k) AS span
FROM facts;
SELECT * FROM temporal WHERE instant > TIMESTAMP'1970-01-01' AND months > INTERVAL 3 MONTHS;

CREATE TABLE padded (c CHAR(5), v VARCHAR(5)) USING parquet;
INSERT INTO padded VALUES ('a', 'a '), ('é', NULL), (NULL, '');
SELECT c, v, c = 'a' FROM padded;

CREATE TABLE parted USING parquet PARTITIONED BY (flag, label, since, amount) AS
SELECT id, x, flag, IF(id % 2 = 0, 'a b/c%20é', NULL) AS label, DATE'2020-02-29' AS since, CAST(1.5 AS DECIMAL(25, 2)) AS amount FROM facts;
SELECT * FROM parted;
SELECT label, count(*) FROM parted WHERE flag AND (x > 0 OR label IS NULL) GROUP BY label;

-- Many small pages and row groups, with dictionaries that overflow, under each codec and format.
CREATE TEMPORARY VIEW large AS
SELECT id AS row, IF(id % 1000 < 300, NULL, pmod(hash(id), 3000)) AS sparse, id div 50 AS runs, IF(id % 9 = 0, NULL, id % 2 = 0) AS flag,
  IF(id % 7 = 0, NULL, concat('a long string, number ', pmod(hash(id), 2000))) AS text, CAST(id / 7 AS FLOAT) AS f,
  CAST(id - 9000 AS DECIMAL(9, 2)) AS small, CAST(xxhash64(id) AS DECIMAL(30, 3)) AS wide, timestamp_millis(id) AS instant
FROM range(0, 12000, 1, 1);
SET parquet.page.row.count.limit = 333;
SET parquet.block.size = 100000;
SET parquet.dictionary.page.size = 20000;
CREATE TABLE paged USING parquet AS SELECT * FROM large;
SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MILLIS;
SET spark.sql.parquet.writeLegacyFormat = true;
CREATE TABLE legacy USING parquet OPTIONS (compression 'gzip') AS SELECT * FROM large;
RESET spark.sql.parquet.writeLegacyFormat;
SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS;
SET parquet.enable.dictionary = false;
CREATE TABLE plain USING parquet OPTIONS (compression 'lz4') AS SELECT * FROM large;
CREATE TABLE uncompressed USING parquet OPTIONS (compression 'none') AS SELECT * FROM facts;
SET parquet.writer.version = v2;
CREATE TABLE deltas USING parquet OPTIONS (compression 'zstd') AS SELECT * FROM large;
CREATE TEMPORARY VIEW layouts AS
SELECT * FROM paged UNION ALL SELECT * FROM legacy UNION ALL SELECT * FROM plain UNION ALL SELECT * FROM deltas;

SELECT * FROM uncompressed;
SELECT sum(hash(*)), count(*) FROM layouts;
SELECT * FROM layouts WHERE row % 401 = 0;
SELECT sum(hash(*)), count(*) FROM layouts WHERE flag AND sparse > 500;
SELECT * FROM layouts WHERE text = 'a long string, number 77' OR small = -8000.00;
SELECT * FROM layouts WHERE instant BETWEEN TIMESTAMP'1970-01-01 00:00:05.0005' AND TIMESTAMP'1970-01-01 00:00:05.01';
SELECT l.* FROM layouts l JOIN dims d ON l.sparse = d.n WHERE d.n > 37;
SET spark.sql.files.maxPartitionBytes = 30000;
SELECT sum(hash(*)), count(*) FROM paged;
RESET spark.sql.files.maxPartitionBytes;

-- What the engine might read differently, Spark reads.
SET spark.sql.parquet.datetimeRebaseModeInWrite = LEGACY;
CREATE TABLE hybrid USING parquet AS SELECT DATE'1066-10-14' AS ancient, DATE'2000-01-01' AS modern;
SELECT modern FROM hybrid;
-- spark reads
SELECT * FROM hybrid WHERE ancient < modern;

-- Spark's reader looks for the very bits of -0.0 in a dictionary.
CREATE TABLE zeros USING parquet AS SELECT CAST(id % 2 AS DOUBLE) AS d FROM range(0, 100, 1, 1);
-- fallback: Filter, Scan parquet spark_catalog.default.zeros
SELECT d FROM zeros WHERE d = double('-0.0');

-- What a row's file is, and where in it the row lies.
SELECT label, _metadata FROM parted WHERE flag;
SELECT row, _metadata.row_index FROM paged WHERE sparse < 20 AND _metadata.row_index % 2 = 0 AND _metadata.file_size > 0;
SELECT _metadata.file_name, max(_metadata.row_index) FROM paged WHERE _metadata.row_index > 7000 GROUP BY 1;
SELECT id, input_file_name(), input_file_block_start() + input_file_block_length() FROM parted WHERE x > 0;
SELECT input_file_name(), count(*) FROM facts GROUP BY 1;
SELECT * FROM (SELECT id + 1 AS n FROM parted) WHERE input_file_name() LIKE '%flag=true%';
-- spark reads
SELECT ancient, input_file_name(), _metadata.row_index, _metadata.file_path FROM hybrid;
CREATE TABLE named_lines USING json AS SELECT id, s FROM facts;
SELECT id, input_file_name(), _metadata.file_name FROM named_lines WHERE id > 3;

-- A column that was added later has its default in older files.
CREATE TABLE grown (id INT) USING parquet;
INSERT INTO grown VALUES (1), (2);
ALTER TABLE grown ADD COLUMNS (s STRING DEFAULT 'a default of some length', d DOUBLE DEFAULT 1.5, a ARRAY<INT> DEFAULT array(1), n INT);
INSERT INTO grown VALUES (3, NULL, 2, NULL, 4);
SELECT * FROM grown;
SELECT id FROM grown WHERE d = 1.5 AND s IS NOT NULL;
