package org.apache.spark.sql.ferro

import org.apache.spark.{PartitionIdPassthrough, ShuffleDependency, SparkContext, SparkEnv}
import org.apache.spark.internal.config
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.sort.SortShuffleManager
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, ShufflePartitionSpec}
import org.apache.spark.sql.execution.metric._
import org.apache.spark.sql.internal.SQLConf

/**
 * A shuffle of the engine's chunks, which arrive in the order of their partitions. Under Spark's
 * own shuffle manager they go straight into its files. Under any other they are its records.
 */
final class FrameShuffle(
    chunks: RDD[(Int, Array[Byte])],
    val partitions: Int,
    conf: SQLConf,
    metrics: Map[String, SQLMetric]) {
  private val direct = FrameShuffle.isDirect

  val dependency: ShuffleDependency[Int, Array[Byte], Array[Byte]] = Shims.dependency(
    chunks,
    new PartitionIdPassthrough(partitions),
    new ChunkSerializer,
    new FrameWriteProcessor(direct, metrics),
    FrameShuffle.checksumsRows(conf))
  if (direct) dependency.setShuffleMergeAllowed(false)

  def read(specs: Array[ShufflePartitionSpec]): RDD[Array[Byte]] =
    new FrameShuffleRDD(dependency, direct, metrics, specs).asInstanceOf[RDD[Array[Byte]]]

  def readAll(): RDD[Array[Byte]] = read(
    Array.tabulate(partitions)(i => CoalescedPartitionSpec(i, i + 1)))
}

object FrameShuffle {
  def metrics(context: SparkContext): Map[String, SQLMetric] =
    SQLShuffleReadMetricsReporter.createShuffleReadMetrics(context) ++
      SQLShuffleWriteMetricsReporter.createShuffleWriteMetrics(context)

  def isDirect: Boolean = {
    val (env, storage) = (SparkEnv.get, config.SHUFFLE_IO_PLUGIN_CLASS)
    env.shuffleManager.getClass == classOf[SortShuffleManager] &&
    storage.defaultValue.contains(env.conf.get(storage))
  }

  def checksumsRows(conf: SQLConf): Boolean = Shims.checksumsRows(conf) && isDirect

  def compresses: Boolean = SparkEnv.get.conf.get(config.SHUFFLE_COMPRESS)
}
