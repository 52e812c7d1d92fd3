package org.apache.spark.sql.ferro

import org.apache.spark.{Partitioner, ShuffleDependency}
import org.apache.spark.rdd.RDD
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.serializer.Serializer
import org.apache.spark.shuffle.ShuffleWriteProcessor
import org.apache.spark.sql.catalyst.expressions.{Expression, TimestampAddInterval}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.storage.BlockManagerId

/** What Spark 4.1 changes. */
trait Changed41 {
  def addInterval(timestamp: Expression, interval: Expression, zone: String): Expression =
    TimestampAddInterval(timestamp, interval, Some(zone))

  /** Whether Spark reruns the readers of a shuffle when a retried map task gives other rows. */
  def checksumsRows(conf: SQLConf): Boolean = conf.shuffleChecksumMismatchFullRetryEnabled

  final def dependency(
      chunks: RDD[(Int, Array[Byte])],
      partitioner: Partitioner,
      serializer: Serializer,
      writer: ShuffleWriteProcessor,
      checksums: Boolean): ShuffleDependency[Int, Array[Byte], Array[Byte]] =
    new ShuffleDependency[Int, Array[Byte], Array[Byte]](
      chunks,
      partitioner,
      serializer,
      None,
      None,
      false,
      writer,
      Array.empty,
      checksums)

  def mapStatus(place: BlockManagerId, lengths: Array[Long], map: Long, checksum: Long): MapStatus =
    MapStatus(place, lengths, map, checksum)
}
