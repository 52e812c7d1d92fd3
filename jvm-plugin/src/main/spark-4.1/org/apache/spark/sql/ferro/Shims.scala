package org.apache.spark.sql.ferro

import org.apache.spark.{ShuffleDependency, TaskContext}
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.json.StructsToJsonEvaluator
import org.apache.spark.sql.catalyst.expressions.objects.Invoke
import org.apache.spark.sql.catalyst.expressions.url.ParseUrlEvaluator
import org.apache.spark.sql.execution.metric.SQLMetric

/** What differs in Spark 4.1. */
object Shims {
  type HttpRequest = jakarta.servlet.http.HttpServletRequest

  def addInterval(timestamp: Expression, interval: Expression, zone: String): Expression =
    TimestampAddInterval(timestamp, interval, Some(zone))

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

  /** The mode that an expression captured when it was made. */
  def evalMode(expression: Expression): Option[EvalMode.Value] =
    expression.productIterator.collectFirst {
      case context: NumericEvalContext => context.evalMode
      case mode: EvalMode.Value @unchecked => mode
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
