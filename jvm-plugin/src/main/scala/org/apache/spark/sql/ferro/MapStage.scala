package org.apache.spark.sql.ferro

import scala.concurrent.Future

import org.apache.spark.MapOutputStatistics
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike

/**
 * What adaptive execution asks of a shuffle, in types that Spark opens only to its own packages.
 */
abstract class MapStage extends ShuffleExchangeLike {
  protected def shuffle: FrameShuffle

  override def numMappers: Int = shuffle.dependency.rdd.getNumPartitions

  override def numPartitions: Int = shuffle.partitions

  def shuffleId: Int = shuffle.dependency.shuffleId

  @transient override protected lazy val mapOutputStatisticsFuture: Future[MapOutputStatistics] =
    if (numMappers == 0) Future.successful(null)
    else Tasks.labelled(sparkContext)(sparkContext.submitMapStage(shuffle.dependency))
}
