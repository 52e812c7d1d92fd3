package dev.ferro.translate

import dev.ferro.bridge.MetricSlot
import dev.ferro.proto
import dev.ferro.source.FileSplits
import dev.ferro.translate.functions.{Call, Documents, HasNativeForm}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.{CaseInsensitiveMap, GenericArrayData}
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.csv.CSVFileFormat
import org.apache.spark.sql.execution.datasources.json.JsonFileFormat
import org.apache.spark.sql.execution.datasources.text.TextFileFormat
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.ferro.LineParser
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** CSV, JSON and text: a scan of lines, each of which is then parsed like any other string. */
object TextScans {

  /** Options that choose the files or the schema, and so are done with by now. */
  private val Settled = Set(
    "path",
    "paths",
    "basepath",
    "recursivefilelookup",
    "pathglobfilter",
    "modifiedbefore",
    "modifiedafter",
    "inferschema",
    "samplingratio",
    "columnnameofcorruptrecord",
    "ignoremissingfiles",
    "serialization.format",
    "header"
  )

  /** Options at the value that they have anyway. */
  private val Defaults = Set(
    "multiline" -> "false",
    "wholetext" -> "false",
    "enforceschema" -> "true",
    "ignorecorruptfiles" -> "false",
    "ignoreleadingwhitespace" -> "false",
    "ignoretrailingwhitespace" -> "false",
    "encoding" -> "utf-8",
    "charset" -> "utf-8"
  )

  private val Options: Map[Class[_], Set[String]] =
    Map(
      classOf[CSVFileFormat] -> Documents.CsvOptions,
      classOf[JsonFileFormat] -> Documents.JsonOptions,
      classOf[TextFileFormat] -> Set.empty)

  def reads(plan: SparkPlan): Boolean = PartialFunction.cond(plan) {
    case scan: FileSourceScanExec =>
      Options.contains(scan.relation.fileFormat.getClass)
  }

  def obstacle(scan: FileSourceScanExec): Option[String] = {
    val options = CaseInsensitiveMap(scan.relation.options).toList.filterNot { case (key, value) =>
      Settled(key) || Defaults(key -> String.valueOf(value).toLowerCase(java.util.Locale.ROOT))
    }
    Documents
      .obstacle(options.toMap, Options(scan.relation.fileFormat.getClass))
      .map(key =>
        s"The option $key has no native form with this value. Leave it out if the files allow.")
      .orElse(Some(scan.requiredSchema).filterNot(Documents.isReadable).map { _ =>
        "It reads binaries or intervals, or spark.sql.legacy.timeParserPolicy is LEGACY. Read such columns as strings."
      })
      .orElse(scan.requiredSchema.find(_.metadata.contains("EXISTS_DEFAULT")).map { field =>
        s"Column ${field.name} has a default value. Write the table anew without the default."
      })
  }

  def apply(
      scan: FileSourceScanExec,
      metrics: Map[String, SQLMetric],
      stage: Stage,
      needed: Option[AttributeSet]): Relation = {
    val (relation, id) = (scan.relation, stage.newInput())
    val fileColumns = FileColumns.among(needed)
    val output = scan.output ++ fileColumns
    val (fields, constants) = output.splitAt(scan.requiredSchema.size)
    val (line, path) =
      (AttributeReference("value", StringType)(), AttributeReference("path", StringType)())
    // Spark's scan checks the schema, and counts the files for the UI.
    scan.inputRDD
    val schema = new StructType().add(line.name, StringType)
    val missing = relation.options.filter(_._1.equalsIgnoreCase("ignoreMissingFiles"))
    val asText =
      relation.copy(dataSchema = schema, fileFormat = new TextFileFormat, options = missing)(
        relation.sparkSession)
    val sparkLines = scan.copy(
      relation = asText,
      output = line +: scan.output.drop(fields.size),
      requiredSchema = schema,
      dataFilters = Nil)

    val header = relation.fileFormat.isInstanceOf[CSVFileFormat] && CaseInsensitiveMap(
      relation.options).get("header").exists("true".equalsIgnoreCase)
    val columns = line +: constants :+ path
    val read =
      Relation.read(columns)(_.setLines(proto.Lines.newBuilder.setSplits(id).setHeader(header)))
    val lines = Relation
      .leaf(stage, read, columns, Some(FileSplits.rdd(sparkLines, fileColumns, id, stage)))
      .countedIn(stage.slot(metrics - MetricSlot.Rows, MetricSlot.Scan))
    val rows =
      if (relation.fileFormat.isInstanceOf[TextFileFormat])
        lines.project(Seq(line).take(fields.size) ++ constants).named(output)
      else {
        val exploded = Generators.explode(
          lines,
          constants,
          ParseLine(Seq(line, path), new LineParser(scan)),
          outer = false)
        exploded.projectValues(
          (fields.indices.map(GetStructField(exploded.output.last, _)) ++ constants)
            .map(exploded.expressions(_)),
          output)
      }
    rows.countedIn(stage.slot(metrics.filter(metric =>
      Seq(MetricSlot.Rows, MetricSlot.Time).contains(metric._1))))
  }

  /** The rows in a line, given with its file's path: natively one, but on the JVM any number. */
  private final case class ParseLine(children: Seq[Expression], parser: LineParser)
      extends Expression
      with HasNativeForm {
    override def dataType: DataType = ArrayType(parser.wanted)
    override def nullable: Boolean = false

    override def eval(input: InternalRow): Any =
      new GenericArrayData(
        parser.rows(
          children.head.eval(input).asInstanceOf[UTF8String],
          children.last.eval(input).toString))

    override def native: Option[Call] = {
      val (line, zone) = (children.head, Some(parser.zone))
      // No key may fill the column for corrupt records.
      val keys = parser.wanted.map(field =>
        if (field.name == parser.corruptColumn) field.copy(name = s"${field.name}\n") else field)
      val row =
        if (parser.isCsv)
          Documents.fromCsv(line, parser.columns, parser.wanted, parser.options, zone)
        else Documents.fromJson(line, StructType(keys), parser.options, zone)
      Some(Call("array", Seq(row.as(parser.wanted))))
    }

    override protected def withNewChildrenInternal(
        newChildren: IndexedSeq[Expression]): Expression = copy(children = newChildren)
  }
}
