package dev.ferro.testing;

import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;

/** A subclass of Spark's format, as Delta's is, which may read files differently. */
public final class TableFormat extends ParquetFileFormat {}
