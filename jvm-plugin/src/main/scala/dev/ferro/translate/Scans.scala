package dev.ferro.translate

import dev.ferro.bridge.MetricSlot
import dev.ferro.exec.SplitsRDD
import dev.ferro.proto.ParquetScan
import io.substrait.proto.Rel
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression, Literal}
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.parquet.{
  ParquetFileFormat,
  ParquetOptions,
  ParquetUtils
}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.{DoubleType, FloatType, NullType}

/** Parquet scans. What only a file's footer can show, the engine hands to Spark split by split. */
object Scans {
  def obstacle(scan: FileSourceScanExec): Option[String] = {
    val (relation, fields, conf) = (scan.relation, scan.requiredSchema, scan.conf)
    def hadoopOption(key: String) =
      relation.options.contains(key) || conf.contains(key) ||
        Option(scan.session.sparkContext.hadoopConfiguration.get(key)).nonEmpty
    // Delta's format is a subclass, which applies deletion vectors and maps columns.
    if (relation.fileFormat.getClass != classOf[ParquetFileFormat] && !TextScans.reads(scan)) {
      Some(
        s"Only Parquet, CSV, JSON and text are read natively, and this is ${relation.fileFormat.getClass.getSimpleName}. Store the data as plain Parquet.")
    } else if (
      scan.output.size != fields.size + relation.partitionSchema.size ||
      fields.fieldNames.contains(ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME)
    ) {
      Some("It reads the _metadata column. Leave that out.")
    } else if (new FileSourceOptions(CaseInsensitiveMap(relation.options)).ignoreCorruptFiles) {
      Some("ignoreCorruptFiles is set. Unset it if the files are sound.")
    } else if (conf.parquetFieldIdReadEnabled && ParquetUtils.hasFieldIds(fields)) {
      Some(
        "It matches columns by field id. Unset spark.sql.parquet.fieldId.read.enabled if their names agree.")
    } else if (scan.dataFilters.exists(_.exists(isNegativeZero))) {
      Some("It filters by -0.0, for which Spark's reader may skip rows of 0.0. Compare with 0.0.")
    } else if (hadoopOption("parquet.crypto.factory.class")) {
      Some(
        "Parquet encryption is configured. Unset parquet.crypto.factory.class for tables that are not encrypted.")
    } else {
      fields
        .collectFirst {
          case field if !Types.isKnown(field.dataType) || field.dataType == NullType =>
            s"Column ${field.name} has the type ${field.dataType.sql}. Leave it out."
          case field if field.metadata.contains("EXISTS_DEFAULT") =>
            s"Column ${field.name} has a default value. Write the table anew without the default."
        }
        .orElse(Some(scan).filter(TextScans.reads).flatMap(TextScans.obstacle))
    }
  }

  private def isNegativeZero(e: Expression) = e match {
    case Literal(number: java.lang.Number, FloatType | DoubleType) => number.toString == "-0.0"
    case _ => false
  }

  def apply(
      scan: FileSourceScanExec,
      metrics: Map[String, SQLMetric],
      stage: Stage,
      condition: Option[Expression],
      needed: Option[AttributeSet]): Relation = {
    val id = stage.newInput()
    val options = new ParquetOptions(scan.relation.options, scan.conf)
    def isCorrected(mode: Any) = mode.toString.equalsIgnoreCase("CORRECTED")
    val table = ParquetScan.newBuilder
      .setSplits(id)
      .setMetricSlot(stage.slot(metrics, MetricSlot.Scan))
      .setFields(scan.requiredSchema.size)
      .setCaseSensitive(scan.conf.caseSensitiveAnalysis)
      .setDatetimeCorrected(isCorrected(options.datetimeRebaseModeInRead))
      .setInt96Corrected(isCorrected(
        options.int96RebaseModeInRead) && !scan.conf.isParquetINT96TimestampConversion)
    val names = scan.requiredSchema.fieldNames ++ scan.relation.partitionSchema.fieldNames
    val read = Relation.read(scan.output.zip(names).map { case (column, name) =>
      column.withName(name)
    })(_.setScan(table))
    condition.foreach(e => read.setFilter(new Expressions(stage, scan.output).conjuncts(e)))
    val kept = scan.output.indices.filter(column => needed.forall(_.contains(scan.output(column))))
    Relation(
      stage,
      common => Rel.newBuilder.setRead(read.setCommon(Relation.emit(common, kept))),
      kept.map(scan.output),
      Some(SplitsRDD(scan, id, stage.batchSize)))
  }
}
