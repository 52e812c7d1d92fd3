package org.apache.spark.sql.ferro

import org.apache.spark.{Partitioner, ShuffleDependency}
import org.apache.spark.rdd.RDD
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.serializer.Serializer
import org.apache.spark.shuffle.ShuffleWriteProcessor
import org.apache.spark.sql.catalyst.expressions.{Expression, TimeAdd}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.storage.BlockManagerId

/**
 * What Spark 4.1 changes, as it is before: among others, shuffles have no checksum of their rows.
 */
trait Changed41 {
  def addInterval(timestamp: Expression, interval: Expression, zone: String): Expression =
    TimeAdd(timestamp, interval, Some(zone))

  def checksumsRows(conf: SQLConf): Boolean = false

  final def dependency(
      chunks: RDD[(Int, Array[Byte])],
      partitioner: Partitioner,
      serializer: Serializer,
      writer: ShuffleWriteProcessor,
      checksums: Boolean): ShuffleDependency[Int, Array[Byte], Array[Byte]] =
    new ShuffleDependency(chunks, partitioner, serializer, shuffleWriterProcessor = writer)

  def mapStatus(place: BlockManagerId, lengths: Array[Long], map: Long, checksum: Long): MapStatus =
    MapStatus(place, lengths, map)
}
