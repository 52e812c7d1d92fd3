package dev.ferro.source

import java.nio.ByteBuffer

import dev.ferro.bridge.Input
import dev.ferro.bridge.Input.Bindings
import dev.ferro.proto
import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** A range of a file. */
trait Split {
  def description: proto.Splits.Split

  /** Opens a file that is not local. It may be called from another thread. */
  def open(): RemoteFiles.Stream

  /** A partition of Spark's own scan that reads this split alone. */
  def alone: Partition

  /** Adds to one of Spark's rows the columns that only the engine's scan has. */
  def complete(row: InternalRow): InternalRow = row
}

/** Gives each task the splits that Spark's own scan would read in it. */
final class SplitsRDD(
    sparkScan: RDD[InternalRow],
    id: Int,
    types: Vector[DataType],
    batchSize: Int,
    splitsOf: Partition => IndexedSeq[Split])
    extends RDD[Bindings](sparkScan) {

  override protected def getPartitions: Array[Partition] = firstParent[InternalRow].partitions

  override def compute(partition: Partition, task: TaskContext): Iterator[Bindings] =
    Iterator(Map(id -> new Splits(splitsOf(partition), task)))

  private final class Splits(splits: IndexedSeq[Split], task: TaskContext) extends Input.Splits {
    private val remote = new RemoteFiles(splits)

    override def describe(): Array[Byte] =
      splits.foldLeft(proto.Splits.newBuilder)(_ addSplits _.description).build.toByteArray

    override def read(split: Int, offset: Long, into: ByteBuffer): Unit =
      remote.read(split, offset, into)

    override def readWithSpark(split: Int): Input.Chunks = {
      val items: Iterator[Any] = firstParent[InternalRow].compute(splits(split).alone, task)
      val rows = items.flatMap {
        case batch: ColumnarBatch => Iterator.range(0, batch.numRows).map(batch.getRow)
        case row => Iterator(row.asInstanceOf[InternalRow])
      }
      Input.rows(rows.map(splits(split).complete), types, batchSize)
    }

    override def close(): Unit = remote.close()
  }
}
