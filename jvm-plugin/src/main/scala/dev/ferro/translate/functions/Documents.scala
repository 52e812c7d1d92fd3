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

  private val CsvOptions = Set("mode", "sep", "delimiter", "quote", "escape", "nullvalue")

  val table: Table = {
    case GetJsonObject(json, Text(path))
        if path.matches(s"\\$$(${PathStep.regex})*") && !path.exists(_.isWhitespace) =>
      val steps = PathStep.findAllMatchIn(path).map { step =>
        Option(step.group(3)).fold(Literal(Option(step.group(1)).getOrElse(step.group(2))))(
          position => Literal(position.toInt))
      }
      Call("get_json_object", json +: steps.toList)
    case e: JsonToStructs
        if within(e.options, Lenient) && isReadable(e.dataType) && !Types.isComparable(
          e.dataType) =>
      fromJson(e.child, e.dataType, e.timeZoneId)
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
        if within(e.options, CsvOptions) && isFlat(e.schema) && isReadable(e.schema) =>
      fromCsv(
        e.child,
        e.schema,
        e.dataType.asInstanceOf[StructType],
        new CSVOptions(e.options, true, e.timeZoneId.get),
        e.timeZoneId)
    case e: StructsToCsv
        if e.options.isEmpty && isFlat(e.child.dataType) && isWritable(
          e.child.dataType) && e.child.dataType.asInstanceOf[StructType].size > 1 =>
      Call("to_csv", Seq(e.child, Zones(e.timeZoneId, e.child.dataType)))
  }

  def fromJson(text: Expression, schema: DataType, zone: Option[String]): Call =
    Call("from_json", Seq(text, Zones(zone, schema)) ++ Types.names(schema).map(Literal(_)))

  def fromCsv(
      line: Expression,
      columns: StructType,
      wanted: StructType,
      options: CSVOptions,
      zone: Option[String]): Call = {
    val dialect =
      Seq(options.delimiter, options.quote.toString, options.escape.toString, options.nullValue)
        .map(Literal(_))
    Call(
      "from_csv",
      (line +: Zones(zone, wanted) +: dialect :+ Literal(columns.size)) ++ wanted.map(field =>
        Literal(columns.fieldIndex(field.name))))
  }

  private def within(options: Map[String, String], known: Set[String]) =
    CaseInsensitiveMap(options).forall { case (key, value) =>
      known(key) && (!Set("quote", "escape")(key) || value.matches("[!-~]"))
    }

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
        struct.names.distinct.length < struct.size || struct.names.contains(
          SQLConf.get.columnNameOfCorruptRecord)
      case _ => false
    }
}
