package dev.ferro.translate.functions

import dev.ferro.translate.Types
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

object Casts extends Family {
  val table: Table = Function.unlift {
    case e: Cast => translate(e)
    case ToPrettyString(child, zone)
        if isPrintable(child.dataType) && !Types.holds(child.dataType)(_ == BinaryType) =>
      Some(Call("coalesce", Seq(print(child, zone, "NULL").as(StringType), Literal("NULL"))))
    case _ => None
  }

  private def isPrintable(dataType: DataType) = !Types.holds(dataType)(Types.isInterval) &&
    (Types.isPlain(dataType) || !SQLConf.get.getConf(SQLConf.LEGACY_COMPLEX_TYPES_TO_STRING))

  private def print(value: Expression, zone: Option[String], missing: String) =
    Call("print", Seq(value, Zones(zone, value.dataType), Literal(missing)))

  private def isTime(dataType: DataType) =
    Seq(DateType, TimestampType, TimestampNTZType).contains(dataType)

  private def translate(e: Cast): Option[Call] = {
    def part(value: Expression, to: DataType) = e.copy(value, to)
    def zone = Zones(e.timeZoneId, e.child.dataType, e.dataType)
    PartialFunction.condOpt((e.child.dataType, e.dataType)) {
      case (StringType | BinaryType, StringType | BinaryType) => call("reinterpret", e)
      case (from, StringType) if isPrintable(from) => print(e.child, e.timeZoneId, "null")
      case (StringType, to) if Types.isPlain(to) => Call("parse", Seq(e.child, zone), e.evalMode)
      case (from, to) if isTime(from) && isTime(to) =>
        Call("cast_time", Seq(e.child, zone), e.evalMode)
      case (TimestampType, to)
          if Types.isIntegral(to) || to == DoubleType || to == FloatType || to == BooleanType =>
        Call("cast_time", Seq(e.child, zone), e.evalMode)
      case (from, TimestampType)
          if Types.isIntegral(
            from) || from == DoubleType || from == FloatType || from == BooleanType =>
        Call("cast_time", Seq(e.child, zone), e.evalMode)
      case (FloatType | DoubleType, decimal: DecimalType) if decimal.scale <= 12 => modal("cast", e)
      case (BooleanType, _: DecimalType) => as(part(cast(e.child, ByteType), e.dataType))
      case (from @ (_: NumericType | BooleanType), _: NumericType | BooleanType)
          if !(Types.hasFloats(from) && e.dataType.isInstanceOf[DecimalType]) =>
        modal("cast", e)
      case (_: ArrayType, to: ArrayType) if e.evalMode != EvalMode.TRY =>
        Collections.transform(e.child)(part(_, to.elementType))
      case (_: StructType, to: StructType)
          if e.evalMode != EvalMode.TRY && to.nonEmpty && Logic.isRepeatable(e.child) =>
        val fields = to.zipWithIndex.map { case (field, number) =>
          part(GetStructField(e.child, number), field.dataType)
        }
        as(unlessNull(e.child, Call("struct", fields).as(to)))
    }
  }
}
