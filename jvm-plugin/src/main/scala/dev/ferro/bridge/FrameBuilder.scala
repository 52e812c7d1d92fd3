package dev.ferro.bridge

import java.nio.{ByteBuffer, ByteOrder}
import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{SpecializedGetters, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnarBatch}
import org.apache.spark.unsafe.types.UTF8String

/** Writes Spark's values in the format of the engine's frames, at full width and uncompressed. */
final class FrameBuilder(schema: StructType) {
  import FrameBuilder._

  private val columns = schema.fields.map(field => new Column(field.dataType, field.nullable))

  /** Frames of at most `rows` rows each. */
  def frames(batch: ColumnarBatch, rows: Int): Iterator[Array[Byte]] =
    Iterator.range(0, batch.numRows, rows).map { start =>
      val count = rows.min(batch.numRows - start)
      extend(empty(count)) {
        columns.indices.foreach { number =>
          columns(number).add(new ColumnarArray(batch.column(number), start, count), 0, count)
        }
      }
    }

  /** A frame with more columns: for each of its rows, the last fields of the next of `results`. */
  def joined(frame: Array[Byte], results: Iterator[InternalRow]): Array[Byte] = extend(frame) {
    (0 until length(frame)).foreach { _ =>
      val row = results.next()
      val first = row.numFields - columns.length
      columns.indices.foreach(number => columns(number).add(row, first + number, 1))
    }
  }

  private def extend(frame: Array[Byte])(fill: => Unit): Array[Byte] = {
    columns.foreach(_.start(length(frame)))
    fill
    concat(frame +: columns.toSeq.flatMap(_.finish()))
  }
}

object FrameBuilder {
  private def buffer(bytes: Int) = ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN)

  private def length(frame: Array[Byte]) =
    ByteBuffer.wrap(frame).order(ByteOrder.LITTLE_ENDIAN).getInt

  /** A frame without columns. Any columns of that length may follow it. */
  def empty(rows: Int): Array[Byte] = buffer(4).putInt(rows).array

  def concat(parts: Seq[Array[Byte]]): Array[Byte] =
    parts.foldLeft(buffer(Math.toIntExact(parts.map(_.length.toLong).sum)))(_.put(_)).array

  /** Unlike a function, it takes the position unboxed. */
  private trait Put {
    def apply(from: SpecializedGetters, at: Int): Any
  }

  private final class Column(declared: DataType, nullable: Boolean) {
    private val dataType = declared match {
      case defined: UserDefinedType[_] => defined.sqlType
      case other => other
    }
    private val isNumber = UnsafeRow.isFixedLength(dataType) || dataType.isInstanceOf[DecimalType]
    private val width = if (isNumber) dataType.defaultSize else 4
    private lazy val projection = UnsafeProjection.create(Array(dataType))

    private var slots, strings = buffer(0)
    private var validity = Array.emptyByteArray
    private var rows = 0

    private val put: Put = dataType match {
      case BooleanType => (from, at) => slots.put((if (from.getBoolean(at)) 1 else 0).toByte)
      case ByteType => (from, at) => slots.put(from.getByte(at))
      case ShortType => (from, at) => slots.putShort(from.getShort(at))
      case FloatType => (from, at) => slots.putFloat(from.getFloat(at))
      case DoubleType => (from, at) => slots.putDouble(from.getDouble(at))
      case d: DecimalType if width == 8 =>
        (from, at) => slots.putLong(from.getDecimal(at, d.precision, d.scale).toUnscaledLong)
      case d: DecimalType =>
        (from, at) => {
          val number = from.getDecimal(at, d.precision, d.scale).toJavaBigDecimal.unscaledValue
          slots.putLong(number.longValue).putLong(number.shiftRight(64).longValue)
        }
      case _ if isNumber && width == 4 => (from, at) => slots.putInt(from.getInt(at))
      case _ if isNumber => (from, at) => slots.putLong(from.getLong(at))
      case _: StringType => (from, at) => putBytes(from.getUTF8String(at))
      case _ =>
        (from, at) =>
          putBytes(
            UTF8String.fromBytes(projection(InternalRow(from.get(at, dataType))).getBinary(0)))
    }

    private def putBytes(bytes: UTF8String): Unit = {
      if (strings.remaining < bytes.numBytes) {
        val needed = Math.addExact(strings.position(), bytes.numBytes)
        strings = buffer(needed.max(2 * strings.capacity)).put(strings.flip())
      }
      slots.putInt(bytes.numBytes)
      bytes.writeTo(strings)
    }

    def start(capacity: Int): Unit = {
      slots = buffer(1 + width * capacity).put(width.toByte)
      validity = new Array[Byte]((capacity + 7) / 8)
      Arrays.fill(validity, -1: Byte)
      strings.clear()
      rows = 0
    }

    def add(source: SpecializedGetters, first: Int, count: Int): Unit = {
      var at = first
      while (at < first + count) {
        if (nullable && source.isNullAt(at) || dataType == NullType) {
          validity(rows / 8) = (validity(rows / 8) & ~(1 << rows % 8)).toByte
          slots.position(slots.position() + width)
        } else put(source, at)
        rows += 1
        at += 1
      }
    }

    def finish(): Seq[Array[Byte]] = {
      Seq(Array[Byte](1), validity, slots.array) ++
        (if (isNumber) Nil
         else Seq(empty(strings.position()), Arrays.copyOf(strings.array, strings.position())))
    }
  }
}
