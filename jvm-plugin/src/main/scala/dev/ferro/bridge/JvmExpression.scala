package dev.ferro.bridge

import scala.util.control.NonFatal

import org.apache.spark.TaskKilledException
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.MapType

/**
 * A Catalyst expression that the engine calls a batch at a time.
 *
 * @param bound
 *   reads a row of only the columns that it needs
 * @param partitionIndex
 *   the input that holds its operator's partition index, if that matters
 */
final case class JvmExpression(
    bound: Expression,
    arguments: Int,
    partitionIndex: Option[Int],
    metrics: Map[String, SQLMetric]) {

  /** One task's use of the expression. */
  final class Evaluator(index: Int) {
    private var projection = compile(bound)

    /** A map's builder keeps the entries of a row that failed. */
    private val isSpoiltByFailure = bound.deterministic && bound.exists(e =>
      e.children.nonEmpty && e.dataType.isInstanceOf[MapType])

    private val results = new RowChunks.Builder
    private val nullResult = UnsafeRow.createFromByteArray(16, 1)
    nullResult.setNullAt(0)

    private def compile(expression: Expression) = {
      val compiled = UnsafeProjection.create(Seq(expression))
      compiled.initialize(index)
      compiled
    }

    /** The results, and for each row up to the last that failed, what it threw or else null. */
    def apply(chunk: Array[Byte], checkCancelled: () => Unit): (Array[Byte], Array[Throwable]) = {
      val started = System.nanoTime()
      val failures = Array.newBuilder[Throwable]
      var rows, recorded = 0
      RowChunks.decode(Iterator(chunk), arguments).foreach { row =>
        checkCancelled()
        try results.add(projection(row))
        catch {
          case NonFatal(failure) if !failure.isInstanceOf[TaskKilledException] =>
            failures ++= new Array[Throwable](rows - recorded) += failure
            recorded = rows + 1
            results.add(nullResult)
            if (isSpoiltByFailure) projection = compile(bound.clone())
        }
        rows += 1
      }
      metrics.get(MetricSlot.JvmRows).foreach(_.add(rows.toLong))
      metrics.get(MetricSlot.JvmTime).foreach(_.add(System.nanoTime() - started))
      (results.finish(), failures.result())
    }
  }
}
