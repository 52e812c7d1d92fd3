package org.apache.spark.sql.ferro

import java.io.{BufferedOutputStream, File, FileOutputStream}
import java.nio.ByteBuffer
import java.util.zip.{CheckedOutputStream, Checksum}

import org.apache.commons.io.output.{CloseShieldOutputStream, CountingOutputStream}
import org.apache.spark.{ShuffleDependency, SparkEnv, TaskContext}
import org.apache.spark.internal.config
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.shuffle.{ShuffleWriteMetricsReporter, ShuffleWriteProcessor}
import org.apache.spark.shuffle.sort.SortShuffleManager
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLShuffleWriteMetricsReporter}
import org.apache.spark.util.Utils

/**
 * Writes a map task's chunks as one of Spark's own shuffle files. A chunk past the last partition
 * holds the checksum of the rows. Each Spark line has a subclass.
 */
private abstract class FrameWriter(metrics: Map[String, SQLMetric]) extends ShuffleWriteProcessor {
  override protected def createMetricsReporter(task: TaskContext): ShuffleWriteMetricsReporter =
    new SQLShuffleWriteMetricsReporter(task.taskMetrics().shuffleWriteMetrics, metrics) {
// The records are chunks, whose rows the engine counts.
      override def incRecordsWritten(chunks: Long): Unit = ()
      override def decRecordsWritten(chunks: Long): Unit = ()
    }

  protected def writeFile(
      records: Iterator[_],
      shuffle: ShuffleDependency[_, _, _],
      mapId: Long,
      task: TaskContext): MapStatus = {
    val env = SparkEnv.get
    val reporter = createMetricsReporter(task)
    // The manager deletes only the files of the map tasks that have asked it for a writer.
    env.shuffleManager
      .getWriter[Any, Any](shuffle.shuffleHandle, mapId, task, reporter)
      .stop(success = false)
    val resolver = env.shuffleManager.asInstanceOf[SortShuffleManager].shuffleBlockResolver
    val partitions = shuffle.partitioner.numPartitions
    val checksums =
      if (env.conf.get(config.SHUFFLE_CHECKSUM_ENABLED)) {
        ShuffleChecksumHelper.createPartitionChecksums(
          partitions,
          env.conf.get(config.SHUFFLE_CHECKSUM_ALGORITHM))
      } else Array.empty[Checksum]
    val lengths = new Array[Long](partitions)
    val chunks = records.asInstanceOf[Iterator[(Int, Array[Byte])]].buffered
    chunks.hasNext

    val started = System.nanoTime()
    val file = resolver.createTempFile(resolver.getDataFile(shuffle.shuffleId, mapId))
    try {
      writePartitions(file, chunks, checksums, lengths)
      resolver.writeMetadataFileAndCommit(
        shuffle.shuffleId,
        mapId,
        lengths,
        checksums.map(_.getValue),
        file)
    } finally file.delete()
    reporter.incBytesWritten(lengths.sum)
    reporter.incWriteTime(System.nanoTime() - started)
    val rowChecksum = if (chunks.hasNext) ByteBuffer.wrap(chunks.next()._2).getLong else 0L
    Shims.mapStatus(env.blockManager.shuffleServerId, lengths, mapId, rowChecksum)
  }

  private def writePartitions(
      file: File,
      chunks: scala.collection.BufferedIterator[(Int, Array[Byte])],
      checksums: Array[Checksum],
      lengths: Array[Long]): Unit =
    Utils.tryWithResource(new BufferedOutputStream(new FileOutputStream(file), 64 << 10)) { whole =>
      while (chunks.hasNext && chunks.head._1 < lengths.length) {
        val partition = chunks.head._1
        val counted = new CountingOutputStream(CloseShieldOutputStream.wrap(whole))
        val summed =
          if (checksums.isEmpty) counted else new CheckedOutputStream(counted, checksums(partition))
        val out = SparkEnv.get.serializerManager.wrapForEncryption(summed)
        while (chunks.hasNext && chunks.head._1 == partition)
          ChunkStreams.writeChecked(out, chunks.next()._2)
        // Closing flushes, which only a cipher needs.
        if (out ne summed) out.close()
        lengths(partition) = counted.getByteCount
      }
    }
}
