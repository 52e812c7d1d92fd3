package org.apache.spark.sql.ferro

import scala.util.control.NonFatal

import org.apache.hadoop.io.Text
import org.apache.spark.SparkUpgradeException
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.csv.{CSVOptions, UnivocityParser}
import org.apache.spark.sql.catalyst.json.{CreateJacksonParser, JacksonParser, JSONOptionsInRead}
import org.apache.spark.sql.catalyst.util.FailureSafeParser
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.DataSourceStrategy
import org.apache.spark.sql.execution.datasources.csv.CSVFileFormat
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.types.UTF8String

/** Spark's own parser for a line of a CSV or JSON scan, set up as that scan would set it up. */
final class LineParser(@transient private val scan: FileSourceScanExec) extends Serializable {
  val isCsv: Boolean = scan.relation.fileFormat.isInstanceOf[CSVFileFormat]
  val options: Map[String, String] = scan.relation.options
  val zone: String = scan.conf.sessionLocalTimeZone
  val wanted: StructType = scan.requiredSchema

  private val format = {
    val name = scan.conf.columnNameOfCorruptRecord
    if (isCsv) Left(new CSVOptions(options, scan.conf.csvColumnPruning, zone, name))
    else Right(new JSONOptionsInRead(options, zone, name))
  }

  val corruptColumn: String = format.fold(_.columnNameOfCorruptRecord, _.columnNameOfCorruptRecord)
  val columns: StructType = withoutCorrupt(scan.relation.dataSchema)

  private val filters = scan.dataFilters
    .flatMap(DataSourceStrategy.translateFilter(_, supportNestedPredicatePushdown = false))
    .filterNot(isCsv && _.references.contains(corruptColumn))
    .toVector

  private def withoutCorrupt(schema: StructType) = StructType(
    schema.filterNot(_.name == corruptColumn))

  @transient private lazy val parse: UTF8String => Iterator[InternalRow] = format match {
    case Left(csv) =>
      val parser = new UnivocityParser(columns, withoutCorrupt(wanted), csv, filters)
      val safe =
        new FailureSafeParser[String](parser.parse(_), csv.parseMode, wanted, corruptColumn)
      line => Iterator(line.toString).filter(_.trim.nonEmpty).flatMap(safe.parse)
    case Right(json) =>
      val parser =
        new JacksonParser(withoutCorrupt(wanted), json, allowArrayAsStructs = true, filters)
      val safe = new FailureSafeParser[UTF8String](
        line =>
          parser.parse[UTF8String](
            line,
            (factory, text) => CreateJacksonParser.text(factory, new Text(text.getBytes)),
            identity),
        json.parseMode,
        wanted,
        corruptColumn
      )
      safe.parse
  }

  def rows(line: UTF8String, path: String): Array[Any] =
    try parse(line).map(_.copy(): Any).toArray
    catch {
      case NonFatal(failure) if !failure.isInstanceOf[SparkUpgradeException] =>
        throw QueryExecutionErrors.cannotReadFilesError(failure, path)
    }
}
