package org.apache.spark.sql.ferro

import java.io.InputStream

import org.apache.spark.{Partition, ShuffleDependency, SparkEnv, TaskContext}
import org.apache.spark.serializer.SerializerManager
import org.apache.spark.shuffle.{BaseShuffleHandle, BlockStoreShuffleReader}
import org.apache.spark.shuffle.sort.SortShuffleManager
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLShuffleReadMetricsReporter}
import org.apache.spark.storage.BlockId

/**
 * Reads a shuffle of chunks. Its partitions and their locations are those of Spark's RDD of
 * shuffled rows, so it has that type, but its items are chunks.
 */
private final class FrameShuffleRDD(
    shuffle: ShuffleDependency[Int, Array[Byte], Array[Byte]],
    direct: Boolean,
    metrics: Map[String, SQLMetric],
    specs: Array[ShufflePartitionSpec])
    extends ShuffledRowRDD(
      shuffle.asInstanceOf[ShuffleDependency[Int, InternalRow, InternalRow]],
      metrics,
      specs) {

  override def compute(split: Partition, task: TaskContext): Iterator[InternalRow] = {
    val (firstMap, endMap, first, end) = specs(split.index) match {
      case CoalescedPartitionSpec(first, end, _) => (0, Int.MaxValue, first, end)
      case PartialReducerPartitionSpec(reducer, firstMap, endMap, _) =>
        (firstMap, endMap, reducer, reducer + 1)
      case PartialMapperPartitionSpec(map, first, end) => (map, map + 1, first, end)
      case CoalescedMapperPartitionSpec(firstMap, endMap, reducers) =>
        (firstMap, endMap, 0, reducers)
    }
    val env = SparkEnv.get
    val reporter =
      new SQLShuffleReadMetricsReporter(
        task.taskMetrics().createTempShuffleReadMetrics(),
        metrics) {
// The records are chunks, whose rows the engine counts.
        override def incRecordsRead(chunks: Long): Unit = ()
      }
    val handle = dependency.shuffleHandle
    val reader =
      if (direct) {
        new BlockStoreShuffleReader[Int, AnyRef](
          handle.asInstanceOf[BaseShuffleHandle[Int, _, AnyRef]],
          env.mapOutputTracker
            .getMapSizesByExecutorId(handle.shuffleId, firstMap, endMap, first, end),
          task,
          reporter,
          serializerManager = FrameShuffleRDD.verifying(env),
          shouldBatchFetch = SortShuffleManager.canUseBatchFetch(first, end, task)
        )
      } else
        env.shuffleManager
          .getReader[Int, AnyRef](handle, firstMap, endMap, first, end, task, reporter)
    reader.read().map(_._2).asInstanceOf[Iterator[InternalRow]]
  }
}

private object FrameShuffleRDD {

  /** Checksums take the place of compression, so Spark treats a bad one as a failed fetch. */
  def verifying(env: SparkEnv): SerializerManager =
    new SerializerManager(env.serializer, env.conf) {
      override def wrapStream(block: BlockId, stream: InputStream): InputStream =
        ChunkStreams.verifying(env.serializerManager.wrapForEncryption(stream))
    }
}
