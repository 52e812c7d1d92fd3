package dev.ferro.translate

import java.io.ByteArrayOutputStream
import java.util.Collections

import com.google.protobuf.ByteString
import dev.ferro.proto
import org.apache.hadoop.conf.Configuration
import org.apache.parquet.format.Util
import org.apache.parquet.format.converter.ParquetMetadataConverter
import org.apache.parquet.hadoop.ParquetOutputFormat
import org.apache.parquet.hadoop.metadata.{FileMetaData, ParquetMetadata}
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference}
import org.apache.spark.sql.execution.datasources.{WriteFilesExec, WriteJobDescription}
import org.apache.spark.sql.execution.datasources.parquet.{
  ParquetFileFormat,
  ParquetOptions,
  ParquetWriteSupport
}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** Parquet writes. The engine makes the files' bytes, and Spark stores and commits them. */
object Writes {
  private val Codecs = Set("UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD", "LZ4_RAW")
  private val Settings = Set(ParquetOutputFormat.COMPRESSION, ParquetOutputFormat.BLOCK_SIZE)

  def obstacle(write: WriteFilesExec): Option[String] = {
    val (conf, types) = (write.conf, write.child.output.map(_.dataType))
    def codec = new ParquetOptions(write.options, conf).compressionCodecClassName
    def setting = write.session.sessionState
      .newHadoopConfWithOptions(write.options)
      .getPropsWithPrefix("parquet.")
      .keySet
      .toArray
      .map("parquet." + _)
      .find(!Settings(_))
    def rebases =
      Seq(SQLConf.PARQUET_REBASE_MODE_IN_WRITE, SQLConf.PARQUET_INT96_REBASE_MODE_IN_WRITE).exists(
        conf.getConf(_).toString == "LEGACY")
    if (write.fileFormat.getClass != classOf[ParquetFileFormat])
      Some(
        s"Only Parquet is written natively, and this is ${write.fileFormat}. What computes the rows can still be native.")
    else if (write.bucketSpec.nonEmpty)
      Some("It writes buckets. What computes the rows can still be native.")
    else if (conf.writeLegacyParquetFormat)
      Some(
        s"${SQLConf.PARQUET_WRITE_LEGACY_FORMAT.key} is set. Unset it unless an old reader needs it.")
    else if (conf.maxConcurrentOutputFileWriters > 0)
      Some(s"${SQLConf.MAX_CONCURRENT_OUTPUT_FILE_WRITERS.key} is set. Unset it.")
    else if (rebases && types.exists(Types.holds(_)(Set(DateType, TimestampType))))
      Some("It writes dates in the hybrid calendar. Set the rebase modes to CORRECTED.")
    else if (!Codecs(codec))
      Some(s"The codec $codec has no native form. Use Snappy, Zstandard or gzip.")
    else if (write.partitionColumns.exists(column => Types.hasFloats(column.dataType)))
      Some("It is partitioned by a float. Use a decimal or a string.")
    else
      setting
        .map(key => s"$key is set. Unset it.")
        .orElse(types.collectFirst {
          case other if !Types.isKnown(other) || other == NullType =>
            s"A column has the type ${other.sql}. Write it as a simpler one."
        })
  }

  /**
   * Rows of pieces of files: their bytes, their rows, whether they begin a file, and the partition
   * columns.
   */
  def apply(input: Relation, description: WriteJobDescription, conf: SQLConf): Relation = {
    val hadoop = description.serializableHadoopConf.value
    def own(column: Attribute) =
      input.output(description.allColumns.indexWhere(_.exprId == column.exprId))
    val partitions = description.partitionColumns.map(own)
    val write = proto.WriteParquet.newBuilder
      .setFooter(footer(hadoop))
      .setCodec(hadoop.get(ParquetOutputFormat.COMPRESSION))
      .setRowGroupBytes(ParquetOutputFormat.getLongBlockSize(hadoop))
      .setMaxRowsPerFile(if (description.maxRecordsPerFile > 0) description.maxRecordsPerFile
      else Long.MaxValue)
      .setRefusesAncient(conf.getConf(SQLConf.PARQUET_REBASE_MODE_IN_WRITE).toString == "EXCEPTION")
      .setRefusesAncientInt96(
        conf.getConf(SQLConf.PARQUET_INT96_REBASE_MODE_IN_WRITE).toString == "EXCEPTION")
    val piece = Seq("bytes" -> BinaryType, "rows" -> LongType, "first" -> BooleanType).map {
      case (name, kind) => AttributeReference(name, kind)()
    }
    input
      .project(description.dataColumns.map(own) ++ partitions)
      .extend(piece ++ partitions)(_.setWrite(write))
  }

  /** Spark's schema and metadata for the files. */
  private def footer(hadoop: Configuration): ByteString = {
    val context = new ParquetWriteSupport().init(hadoop)
    val file = new ParquetMetadata(
      new FileMetaData(context.getSchema, context.getExtraMetaData, "ferro"),
      Collections.emptyList())
    val bytes = new ByteArrayOutputStream
    Util.writeFileMetaData(new ParquetMetadataConverter().toParquetMetadata(1, file), bytes)
    ByteString.copyFrom(bytes.toByteArray)
  }
}
