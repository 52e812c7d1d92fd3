package dev.ferro.translate

import com.google.protobuf.ByteString
import io.substrait.proto.{Expression => Rex, Type}
import org.apache.spark.sql.catalyst.expressions.{Literal, UnsafeRow}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** Spark's types and values in Substrait. */
object Types {

  /** Whether the engine knows the type, so that its functions may take it. */
  def isPlain(dataType: DataType): Boolean = dataType match {
    case BooleanType | ByteType | ShortType | IntegerType | LongType | FloatType | DoubleType =>
      true
    case DateType | TimestampType | TimestampNTZType | StringType | BinaryType => true
    case decimal: DecimalType => decimal.scale >= 0
    case _ => false
  }

  /** Whether the engine compares and hashes the type as Spark does, so that it may be a key. */
  def isComparable(dataType: DataType): Boolean = dataType match {
    case _: YearMonthIntervalType | _: DayTimeIntervalType | NullType => true
    case _ => isPlain(dataType)
  }

  def isIntegral(dataType: DataType): Boolean =
    Seq(ByteType, ShortType, IntegerType, LongType).contains(dataType)

  def isInterval(dataType: DataType): Boolean =
    dataType.isInstanceOf[YearMonthIntervalType] || dataType.isInstanceOf[DayTimeIntervalType]

  private def children(dataType: DataType): Seq[DataType] = dataType match {
    case struct: StructType => struct.map(_.dataType)
    case array: ArrayType => Seq(array.elementType)
    case map: MapType => Seq(map.keyType, map.valueType)
    case _ => Nil
  }

  /** Whether the type or any within it passes the test. */
  def holds(dataType: DataType)(test: DataType => Boolean): Boolean =
    test(dataType) || children(dataType).exists(holds(_)(test))

  def hasFloats(dataType: DataType): Boolean = holds(dataType)(Seq(FloatType, DoubleType).contains)

  /** Whether the engine can read every value within the type. */
  def isKnown(dataType: DataType): Boolean =
    isComparable(dataType) || (children(
      dataType).nonEmpty || dataType == new StructType) && children(dataType).forall(child =>
      child != NullType && isKnown(child))

  /** The structs' fields within a type, depth first. */
  def fields(dataType: DataType): Seq[StructField] = dataType match {
    case struct: StructType => struct.flatMap(field => field +: fields(field.dataType))
    case other => children(other).flatMap(fields)
  }

  def names(dataType: DataType): Seq[String] = fields(dataType).map(_.name)

  /** Any type that fits in a row can pass through the engine, as the bytes that it has there. */
  def isCarried(dataType: DataType): Boolean = !holds(dataType)(_.isInstanceOf[ObjectType])

  def apply(dataType: DataType): Type = {
    val builder = Type.newBuilder
    (dataType match {
      case BooleanType | NullType => builder.setBool(Type.Boolean.newBuilder)
      case ByteType => builder.setI8(Type.I8.newBuilder)
      case ShortType => builder.setI16(Type.I16.newBuilder)
      case FloatType => builder.setFp32(Type.FP32.newBuilder)
      case DoubleType => builder.setFp64(Type.FP64.newBuilder)
      case DateType => builder.setDate(Type.Date.newBuilder)
      case TimestampType =>
        builder.setPrecisionTimestampTz(Type.PrecisionTimestampTZ.newBuilder.setPrecision(6))
      case TimestampNTZType =>
        builder.setPrecisionTimestamp(Type.PrecisionTimestamp.newBuilder.setPrecision(6))
      case StringType => builder.setString(Type.String.newBuilder)
      case d: DecimalType =>
        builder.setDecimal(
          Type.Decimal.newBuilder.setPrecision(d.precision).setScale(d.scale.max(0)))
      case struct: StructType =>
        builder.setStruct(struct.foldLeft(Type.Struct.newBuilder)((all, field) =>
          all.addTypes(apply(field.dataType))))
      case array: ArrayType if isKnown(array) =>
        builder.setList(Type.List.newBuilder.setType(apply(array.elementType)))
      case map: MapType if isKnown(map) =>
        builder.setMap(
          Type.Map.newBuilder.setKey(apply(map.keyType)).setValue(apply(map.valueType)))
      case defined: UserDefinedType[_] => apply(defined.sqlType).toBuilder
      case _ if !UnsafeRow.isFixedLength(dataType) => builder.setBinary(Type.Binary.newBuilder)
      case _ if dataType.defaultSize == 4 => builder.setI32(Type.I32.newBuilder)
      case _ => builder.setI64(Type.I64.newBuilder)
    }).build
  }

  /** Substrait's strings are valid UTF-8, and Spark's need not be. */
  def isExpressible(literal: Literal): Boolean = literal.value match {
    case string: UTF8String =>
      isPlain(literal.dataType) && ByteString.copyFrom(string.getBytes).isValidUtf8
    case value => Option(value).isEmpty || isComparable(literal.dataType)
  }

  def literal(literal: Literal): Rex = {
    val builder = Rex.Literal.newBuilder
    def micros(value: Long) =
      Rex.Literal.PrecisionTimestamp.newBuilder.setPrecision(6).setValue(value)
    (literal.value, literal.dataType) match {
      case (value: Boolean, _) => builder.setBoolean(value)
      case (value: Byte, _) => builder.setI8(value.toInt)
      case (value: Short, _) => builder.setI16(value.toInt)
      case (value: Int, DateType) => builder.setDate(value)
      case (value: Int, _) => builder.setI32(value)
      case (value: Long, TimestampType) => builder.setPrecisionTimestampTz(micros(value))
      case (value: Long, TimestampNTZType) => builder.setPrecisionTimestamp(micros(value))
      case (value: Long, _) => builder.setI64(value)
      case (value: Float, _) => builder.setFp32(value)
      case (value: Double, _) => builder.setFp64(value)
      case (value: UTF8String, _) => builder.setString(value.toString)
      case (value: Array[Byte], _) => builder.setBinary(ByteString.copyFrom(value))
      case (value: Decimal, shape: DecimalType) =>
        val unscaled =
          value.toJavaBigDecimal.setScale(shape.scale, java.math.RoundingMode.HALF_UP).unscaledValue
        val bytes = Array.tabulate(16)(byte => unscaled.shiftRight(8 * byte).byteValue)
        val decimal = Rex.Literal.Decimal.newBuilder.setValue(ByteString.copyFrom(bytes))
        builder.setDecimal(decimal.setPrecision(shape.precision).setScale(shape.scale))
      case (_, dataType) => builder.setNull(apply(dataType))
    }
    Rex.newBuilder.setLiteral(builder).build
  }
}
