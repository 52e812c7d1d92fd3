package dev.ferro.source

import scala.util.Try

import org.apache.commons.lang3.reflect.MethodUtils
import org.apache.spark.sql.execution.datasources.{FileFormat, PartitionedFile}
import org.apache.spark.sql.types.StructType

/** What Delta's file format adds to Parquet. Its jar may be absent, so it is known by names. */
object Delta {

  /** A column that Delta's reader makes, and that a filter above it tests to be zero. */
  val IsDeleted = "__delta_internal_is_row_deleted"

  /**
   * The fields under the names and ids that they have in the files. `None` for another format, or a
   * release or a column of Delta's that is not known here.
   */
  def physical(format: FileFormat, fields: StructType): Option[StructType] =
    Some(format)
      .filter(_.getClass.getName == "org.apache.spark.sql.delta.DeltaParquetFileFormat")
      .filterNot(_ =>
        fields.names.exists(name => name.startsWith("__delta_internal") && name != IsDeleted))
      .flatMap(_ => Try(MethodUtils.invokeMethod(format, "prepareSchemaForRead", fields)).toOption)
      .collect { case schema: StructType => schema }

  /** Whether the file has a deletion vector, which Delta's own reader then applies. */
  def hasDeletedRows(file: PartitionedFile): Boolean =
    file.otherConstantMetadataColumnValues.keys.exists(_.startsWith("row_index_filter"))
}
