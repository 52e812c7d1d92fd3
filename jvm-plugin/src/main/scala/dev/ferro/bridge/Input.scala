package dev.ferro.bridge

import java.nio.ByteBuffer

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType

/** What one task gives one of a plan's numbered inputs. */
sealed trait Input

object Input {

  /** A task's inputs. An RDD of these has exactly one in each partition. */
  type Bindings = Map[Int, Input]

  final case class Chunks(chunks: Iterator[Array[Byte]]) extends Input

  /** The index that Spark would give an operator's partition, which seeds `rand` and its kin. */
  final case class PartitionIndex(index: Int) extends Input

  trait Splits extends Input with AutoCloseable {

    /** A serialised `ferro.Splits`. */
    def describe(): Array[Byte]

    /** Fills the buffer from an offset of a split's file. */
    def read(split: Int, offset: Long, into: ByteBuffer): Unit

    /** A split's rows from Spark's own reader. */
    def readWithSpark(split: Int): Chunks
  }

  def longs(values: Long*): Chunks = Chunks(Iterator(RowChunks.ofLongs(values)))

  def rows(rows: Iterator[InternalRow], types: Seq[DataType], batchSize: Int): Chunks =
    Chunks(RowChunks.encode(rows.map(new RowEncoder(types)), batchSize))
}
