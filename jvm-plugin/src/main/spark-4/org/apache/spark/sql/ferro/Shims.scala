package org.apache.spark.sql.ferro

import org.apache.spark.{ShuffleDependency, TaskContext}
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.json.StructsToJsonEvaluator
import org.apache.spark.sql.catalyst.expressions.objects.Invoke
import org.apache.spark.sql.catalyst.expressions.url.ParseUrlEvaluator
import org.apache.spark.sql.connector.read.streaming.SparkDataStream
import org.apache.spark.sql.execution.{SparkPlan, StreamSourceAwareSparkPlan}
import org.apache.spark.sql.execution.metric.SQLMetric

/** What differs in Spark 4. */
object Shims extends Changed41 with Changed42 {
  type HttpRequest = jakarta.servlet.http.HttpServletRequest

  /** Lets a stream's progress find the rows that a scan has read. */
  trait OfStream extends StreamSourceAwareSparkPlan {
    def spark: SparkPlan

    override def getStream: Option[SparkDataStream] =
      Some(spark).collect { case scan: StreamSourceAwareSparkPlan => scan.getStream }.flatten
  }

  /** The expression that Spark replaced by a call of an object's method, or else this one. */
  def original(expression: Expression): Expression = expression match {
    case call: Invoke =>
      call.targetObject match {
        case Literal(json: StructsToJsonEvaluator, _) =>
          StructsToJson(json.options, call.arguments.head, json.timeZoneId)
        case Literal(url: ParseUrlEvaluator, _) => ParseUrl(call.arguments, url.failOnError)
        case _ => expression
      }
    case _ => expression
  }
}

private final class FrameWriteProcessor(direct: Boolean, metrics: Map[String, SQLMetric])
    extends FrameWriter(metrics) {
  override def write(
      records: Iterator[_],
      shuffle: ShuffleDependency[_, _, _],
      mapId: Long,
      mapIndex: Int,
      task: TaskContext): MapStatus =
    if (direct) writeFile(records, shuffle, mapId, task)
    else super.write(records, shuffle, mapId, mapIndex, task)
}
