package dev.ferro.translate

import com.google.protobuf.ByteString
import dev.ferro.bridge.{MetricSlot, RowChunks}
import dev.ferro.proto.ParquetScan
import dev.ferro.source.{Delta, FileSplits, Iceberg}
import io.substrait.proto.Rel
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition
import org.apache.spark.sql.catalyst.util.{CaseInsensitiveMap, ResolveDefaultColumns}
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.parquet.{
  ParquetFileFormat,
  ParquetOptions,
  ParquetUtils
}
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types._

/** Parquet scans. What only a file's footer can show, the engine hands to Spark split by split. */
object Scans {
  private val RowIndex = ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME
  private val Archives = "spark.sql.files.archive.reader.enabled"

  /** Whether the operator scans files, of any format. */
  def unapply(plan: SparkPlan): Boolean = plan match {
    case table: BatchScanExec => Iceberg.scans(table)
    case _ => plan.isInstanceOf[FileSourceScanExec]
  }

  /** The fields as the files have them. Other subclasses of Spark's format may do anything. */
  private def stored(plan: SparkPlan): Option[StructType] = plan match {
    case scan: FileSourceScanExec =>
      if (scan.relation.fileFormat.getClass == classOf[ParquetFileFormat] || TextScans.reads(scan))
        Some(scan.requiredSchema)
      else Delta.physical(scan.relation.fileFormat, scan.requiredSchema)
    case other => Iceberg.fields(other.asInstanceOf[BatchScanExec])
  }

  def obstacle(plan: SparkPlan): Option[String] = (plan, stored(plan)) match {
    case (scan: FileSourceScanExec, None) =>
      Some(
        s"Only Parquet, CSV, JSON and text are read natively, and this is ${scan.relation.fileFormat.getClass.getSimpleName}. Store the data as plain Parquet.")
    case (_, None) =>
      Some(
        "It reads Iceberg's metadata, as a command that changes rows does. Plain queries are native.")
    case (_, Some(fields)) =>
      fields
        .find(field => !Types.isKnown(field.dataType) || field.dataType == NullType)
        .map(field => s"Column ${field.name} has the type ${field.dataType.sql}. Leave it out.")
        .orElse(Some(plan).collect { case scan: FileSourceScanExec => scan }.flatMap(settings))
  }

  private def settings(scan: FileSourceScanExec): Option[String] = {
    val (relation, fields) = (scan.relation, scan.requiredSchema)
    def hadoopOption(key: String) =
      relation.options.contains(key) || scan.conf.contains(key) ||
        Option(scan.session.sparkContext.hadoopConfiguration.get(key)).nonEmpty
    if (
      fields.exists(f =>
        f.name != RowIndex && FileSourceGeneratedMetadataStructField.unapply(f).nonEmpty)
    ) {
      Some("It reads a field of _metadata that the table's format computes. Leave that out.")
    } else if (new FileSourceOptions(CaseInsensitiveMap(relation.options)).ignoreCorruptFiles) {
      Some("ignoreCorruptFiles is set. Unset it if the files are sound.")
    } else if (scan.dataFilters.exists(_.exists(isNegativeZero))) {
      Some("It filters by -0.0, for which Spark's reader may skip rows of 0.0. Compare with 0.0.")
    } else if (scan.outputPartitioning == SinglePartition) {
      Some("It is merged into one task. Unset spark.sql.optimizer.singleTaskExecution.enabled.")
    } else if (scan.conf.getConfString(Archives, "false").toBoolean) {
      Some(s"Its files may be archives. Unset $Archives.")
    } else if (hadoopOption("parquet.crypto.factory.class")) {
      Some(
        "Parquet encryption is configured. Unset parquet.crypto.factory.class for tables that are not encrypted.")
    } else Some(scan).filter(TextScans.reads).flatMap(TextScans.obstacle)
  }

  private def isNegativeZero(e: Expression) = e match {
    case Literal(number: java.lang.Number, FloatType | DoubleType) => number.toString == "-0.0"
    case _ => false
  }

  def apply(
      plan: SparkPlan,
      metrics: Map[String, SQLMetric],
      stage: Stage,
      condition: Option[Expression],
      needed: Option[AttributeSet]): Relation = {
    val (id, fields, fileColumns) = (stage.newInput(), stored(plan).get, FileColumns.among(needed))
    val table = ParquetScan.newBuilder
      .setSplits(id)
      .setMetricSlot(stage.slot(metrics, MetricSlot.Scan))
      .setFields(fields.size)
    val (splits, byId) = plan match {
      case scan: FileSourceScanExec =>
        configure(table, scan, fields)
        (FileSplits.rdd(scan, fileColumns, id, stage), scan.conf.parquetFieldIdReadEnabled)
      case other =>
        table.setDatetimeCorrected(true)
        (Iceberg.rdd(other.asInstanceOf[BatchScanExec], id, stage), true)
    }
    if (byId) fieldIds(fields).foreach(table.addFieldIds)
    val output = plan.output ++ fileColumns
    val inFiles = fields.map(field => AttributeReference(field.name, field.dataType)())
    val read = Relation.read(inFiles ++ output.drop(fields.size))(_.setScan(table))
    condition.foreach(e => read.setFilter(new Expressions(stage, output).conjuncts(e)))
    val kept = output.indices.filter(column => needed.forall(_.contains(output(column))))
    Relation(
      stage,
      common => Rel.newBuilder.setRead(read.setCommon(Relation.emit(common, kept))),
      kept.map(output),
      Some(splits))
  }

  private def configure(
      table: ParquetScan.Builder,
      scan: FileSourceScanExec,
      fields: StructType) = {
    val options = new ParquetOptions(scan.relation.options, scan.conf)
    def isCorrected(mode: Any) = mode.toString.equalsIgnoreCase("CORRECTED")
    val defaults = fields.zip(ResolveDefaultColumns.getExistenceDefaultValues(fields)).map {
      case (field, value) => if (field.name == Delta.IsDeleted) 0: Byte else value
    }
    Some(fields.names.indexOf(RowIndex)).filter(_ >= 0).foreach(table.setRowIndex)
    table
      .setDefaults(ByteString.copyFrom(RowChunks.ofValues(fields.map(_.dataType))(defaults)))
      .setCaseSensitive(scan.conf.caseSensitiveAnalysis)
      .setDatetimeCorrected(isCorrected(options.datetimeRebaseModeInRead))
      .setInt96Corrected(isCorrected(
        options.int96RebaseModeInRead) && !scan.conf.isParquetINT96TimestampConversion)
  }

  private def fieldIds(fields: StructType): Seq[Int] = Types
    .fields(fields)
    .map(field => if (ParquetUtils.hasFieldId(field)) ParquetUtils.getFieldId(field) else -1)
}
