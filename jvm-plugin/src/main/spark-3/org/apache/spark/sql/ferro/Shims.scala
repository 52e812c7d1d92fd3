package org.apache.spark.sql.ferro

import org.apache.spark.{Partition, ShuffleDependency, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.metric.SQLMetric

/** What differs in Spark 3. */
object Shims extends Changed41 with Changed42 {
  type HttpRequest = javax.servlet.http.HttpServletRequest

  /** A stream's progress finds its scans by their places in the plan. */
  trait OfStream

  /** The expression that Spark replaced by a call of an object's method, or else this one. */
  def original(expression: Expression): Expression = expression
}

private final class FrameWriteProcessor(direct: Boolean, metrics: Map[String, SQLMetric])
    extends FrameWriter(metrics) {
  override def write(
      rdd: RDD[_],
      shuffle: ShuffleDependency[_, _, _],
      mapId: Long,
      task: TaskContext,
      partition: Partition): MapStatus =
    if (direct) writeFile(rdd.iterator(partition, task), shuffle, mapId, task)
    else super.write(rdd, shuffle, mapId, task, partition)
}
