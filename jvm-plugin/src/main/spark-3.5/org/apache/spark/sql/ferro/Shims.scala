package org.apache.spark.sql.ferro

import org.apache.spark.{Partition, ShuffleDependency, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression, TimeAdd}
import org.apache.spark.sql.execution.metric.SQLMetric

/** What differs in Spark 3.5. */
object Shims {
  type HttpRequest = javax.servlet.http.HttpServletRequest

  def addInterval(timestamp: Expression, interval: Expression, zone: String): Expression =
    TimeAdd(timestamp, interval, Some(zone))

  /** The expression that Spark replaced by a call of an object's method, or else this one. */
  def original(expression: Expression): Expression = expression

  /** The mode that an expression captured when it was made. */
  def evalMode(expression: Expression): Option[EvalMode.Value] =
    expression.productIterator.collectFirst { case mode: EvalMode.Value @unchecked => mode }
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
