package dev.ferro.translate.functions

import dev.ferro.translate.{JsonFields, Types}
import org.apache.spark.sql.catalyst.csv.CSVOptions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** JSON and CSV. */
object Documents extends Family {
  private val PathStep = """\.([^.\[*']+)|\['([^'?*]+)'\]|\[(\d{1,9})\]""".r

  /** Options that change nothing for a document that is plainly valid. */
  private val Lenient = Set(
    "mode",
    "allowcomments",
    "allowunquotedfieldnames",
    "allowsinglequotes",
    "allownumericleadingzeros",
    "allowbackslashescapinganycharacter",
    "allowunquotedcontrolchars",
    "allownonnumericnumbers"
  )

  private val Formats = Seq("dateformat", "timestampformat")

  /** The options, in lower case, that the engine reads as Spark does. */
  val JsonOptions: Set[String] = Lenient ++ Formats
  val CsvOptions: Set[String] =
    Set("mode", "sep", "delimiter", "quote", "escape", "nullvalue") ++ Formats

  val table: Table = {
    case GetJsonObject(json, Text(path))
        if path.matches(s"\\$$(${PathStep.regex})*") && !path.exists(_.isWhitespace) =>
      val steps = PathStep.findAllMatchIn(path).map { step =>
        Option(step.group(3)).fold(Literal(Option(step.group(1)).getOrElse(step.group(2))))(
          position => Literal(position.toInt))
      }
      Call("get_json_object", json +: steps.toList)
    case e: JsonToStructs
        if obstacle(e.options, JsonOptions).isEmpty && isReadable(e.dataType) && !hasCorruptColumn(
          e.dataType) && !Types.isComparable(e.dataType) =>
      fromJson(e.child, e.dataType, e.options, e.timeZoneId)
    case e: StructsToJson
        if e.options.isEmpty && isWritable(
          e.child.dataType) && SQLConf.get.jsonGeneratorIgnoreNullFields =>
      Call(
        "to_json",
        Seq(e.child, Zones(e.timeZoneId, e.child.dataType)) ++ Types
          .names(e.child.dataType)
          .map(Literal(_)))
    case JsonFields(json +: names)
        if names.forall(Text.unapply(_).nonEmpty) && Logic.isRepeatable(json) =>
      Call("struct", names.map(name => Call("get_json_object", Seq(json, name)).as(StringType)))
    case e: LengthOfJsonArray => call("json_array_length", e)
    case e: JsonObjectKeys => call("json_object_keys", e)
    case Static("JsonExpressionUtils.lengthOfJsonArray", arguments) =>
      Call("json_array_length", arguments)
    case Static("JsonExpressionUtils.jsonObjectKeys", arguments) =>
      Call("json_object_keys", arguments)
    case e: CsvToStructs
        if obstacle(e.options, CsvOptions).isEmpty && isFlat(e.schema) && isReadable(
          e.schema) && !hasCorruptColumn(e.schema) =>
      fromCsv(e.child, e.schema, e.dataType.asInstanceOf[StructType], e.options, e.timeZoneId)
    case e: StructsToCsv
        if e.options.isEmpty && isFlat(e.child.dataType) && isWritable(
          e.child.dataType) && e.child.dataType.asInstanceOf[StructType].size > 1 =>
      Call("to_csv", Seq(e.child, Zones(e.timeZoneId, e.child.dataType)))
  }

  private def formats(options: Map[String, String], zone: Option[String], schema: DataType) =
    Zones(zone, schema) +: Formats.map(key =>
      Literal.create(CaseInsensitiveMap(options).get(key).orNull, StringType))

  def fromJson(
      text: Expression,
      schema: DataType,
      options: Map[String, String],
      zone: Option[String]): Call =
    Call(
      "from_json",
      (text +: formats(options, zone, schema)) ++ Types.names(schema).map(Literal(_)))

  /** A wanted field that is not among the columns is null. */
  def fromCsv(
      line: Expression,
      columns: StructType,
      wanted: StructType,
      options: Map[String, String],
      zone: Option[String]): Call = {
    val csv = new CSVOptions(options, true, "UTC")
    val dialect =
      Seq(csv.delimiter, csv.quote.toString, csv.escape.toString, csv.nullValue).map(Literal(_))
    val positions = wanted.map(field =>
      if (columns.names.contains(field.name)) columns.fieldIndex(field.name) else columns.size)
    Call(
      "from_csv",
      (line +: formats(options, zone, wanted)) ++ dialect ++ (columns.size +: positions).map(
        Literal(_)))
  }

  /** An option that is not among the known, or whose value the engine cannot follow. */
  def obstacle(options: Map[String, String], known: Set[String]): Option[String] =
    CaseInsensitiveMap(options).collectFirst {
      case (key, _) if !known(key) => key
      case (key @ ("quote" | "escape"), value) if !String.valueOf(value).matches("[!-~]") => key
      case (key @ ("sep" | "delimiter"), value)
          if !String.valueOf(value).matches("[^\"'\\n\\r]+") =>
        key
      case (key, value) if Formats.contains(key) && !Dates.Parsed.unapply(Literal(value)) => key
      case (key @ "nullvalue", value) if Option(value).isEmpty => key
    }

  private def hasCorruptColumn(schema: DataType) =
    Types.names(schema).contains(SQLConf.get.columnNameOfCorruptRecord)

  private def isFlat(schema: DataType) =
    schema.asInstanceOf[StructType].forall(field => Types.isPlain(field.dataType))

  private def hasTextForm(schema: DataType, refused: DataType*): Boolean =
    Dates.usesJavaTime && !Types.holds(schema) {
      case map: MapType => map.keyType != StringType
      case other => Types.isInterval(other) || refused.contains(other)
    }

  private def isWritable(schema: DataType) =
    hasTextForm(schema, BinaryType, NullType, TimestampNTZType)

  def isReadable(schema: DataType): Boolean =
    hasTextForm(schema, BinaryType, NullType) && Types.isKnown(schema) && !Types.holds(schema) {
      case struct: StructType =>
        struct.names.distinct.length < struct.size
      case _ => false
    }
}
