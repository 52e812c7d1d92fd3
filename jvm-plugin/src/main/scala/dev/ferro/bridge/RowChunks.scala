package dev.ferro.bridge

import java.util.Arrays

import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{
  BoundReference,
  InterpretedUnsafeProjection,
  UnsafeProjection,
  UnsafeRow
}
import org.apache.spark.sql.types.DataType
import org.apache.spark.unsafe.Platform

/** Rows cross to and from the engine in chunks: UnsafeRows, each after its length as an int. */
object RowChunks {
  private val LengthBytes = 4
  private val MaxBytes = 1 << 20

  final class Builder {
    private var bytes = new Array[Byte](1024)
    private var end = 0

    def size: Int = end

    def add(row: UnsafeRow): Unit = {
      val needed = Math.addExact(end + LengthBytes, row.getSizeInBytes)
      if (needed > bytes.length) bytes = Arrays.copyOf(bytes, needed.max(2 * bytes.length))
      Platform.putInt(bytes, Platform.BYTE_ARRAY_OFFSET.toLong + end, row.getSizeInBytes)
      row.writeToMemory(bytes, Platform.BYTE_ARRAY_OFFSET.toLong + end + LengthBytes)
      end = needed
    }

    /** Takes the chunk, and starts another. */
    def finish(): Array[Byte] = {
      val chunk = Arrays.copyOf(bytes, end)
      end = 0
      chunk
    }
  }

  def of(rows: Iterator[UnsafeRow]): Array[Byte] = {
    val builder = new Builder
    rows.foreach(builder.add)
    builder.finish()
  }

  /** Makes chunks of one row, for which nothing is compiled. */
  def ofValues(types: Seq[DataType]): Seq[Any] => Array[Byte] = {
    val fields = types.indices.map(n => BoundReference(n, types(n), nullable = true))
    val projection = InterpretedUnsafeProjection.createProjection(fields)
    values => of(Iterator(projection(InternalRow.fromSeq(values))))
  }

  def ofLongs(values: Seq[Long]): Array[Byte] = {
    val row = UnsafeRow.createFromByteArray(16, 1)
    of(values.iterator.map { value => row.setLong(0, value); row })
  }

  /** An error comes after the rows before it, since a limit may stop short of it. */
  def encode(rows: Iterator[UnsafeRow], maxRows: Int): Iterator[Array[Byte]] = {
    val builder = new Builder
    var failure: Option[Throwable] = None
    def nextChunk(): Array[Byte] = {
      failure.foreach(throw _)
      var count = 0
      try {
        while (count < maxRows && builder.size < MaxBytes && rows.hasNext) {
          builder.add(rows.next())
          count += 1
        }
      } catch { case NonFatal(error) if count > 0 => failure = Some(error) }
      builder.finish()
    }
    Iterator.continually(nextChunk()).takeWhile(_.nonEmpty)
  }

  /** One row object is reused, as Spark's own operators do. */
  def decode(chunks: Iterator[Array[Byte]], fields: Int): Iterator[UnsafeRow] =
    new Iterator[UnsafeRow] {
      private val row = new UnsafeRow(fields)
      private var chunk = Array.emptyByteArray
      private var position = 0

      override def hasNext: Boolean = {
        while (position == chunk.length && chunks.hasNext) {
          chunk = chunks.next()
          position = 0
        }
        position < chunk.length
      }

      override def next(): UnsafeRow = {
        if (!hasNext) throw new NoSuchElementException
        val start = Platform.BYTE_ARRAY_OFFSET.toLong + position
        val size = Platform.getInt(chunk, start)
        row.pointTo(chunk, start + LengthBytes, size)
        position += LengthBytes + size
        row
      }
    }
}

/** Makes UnsafeRows, and compiles nothing for rows that already are. */
final class RowEncoder(types: Seq[DataType]) extends (InternalRow => UnsafeRow) {
  private lazy val projection = UnsafeProjection.create(types.toArray)

  override def apply(row: InternalRow): UnsafeRow = row match {
    case unsafe: UnsafeRow if unsafe.numFields == types.size => unsafe
    case _ => projection(row)
  }
}
