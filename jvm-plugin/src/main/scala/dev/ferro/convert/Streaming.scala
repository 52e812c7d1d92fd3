package dev.ferro.convert

import scala.util.matching.Regex

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.BaseJoinExec

/**
 * What a streaming query keeps on Spark. A micro-batch is an ordinary query but for its stateful
 * operators, which have no native form, so a checkpoint never depends on the engine.
 */
object Streaming {

  private val Endless = Set("ContinuousScanExec", "RealTimeStreamScanExec")

  /** A source that never ends its task would leave rows waiting for a batch to fill. */
  def obstacleToAll(plan: SparkPlan): Option[String] = plan.collectFirst {
    case source if Endless(source.getClass.getSimpleName) =>
      "Its stream passes on each row at once. With a micro-batch trigger it can run natively."
  }

  def obstacle(plan: SparkPlan): Option[String] = PartialFunction.condOpt(plan) {
    // The state store needs each key once, which only a final native aggregate promises.
    case aggregate: BaseAggregateExec
        if aggregate.isStreaming && aggregate.requiredChildDistributionExpressions.nonEmpty =>
      State
    // A native join may leave an input unread, and state is saved only at the end of its rows.
    case join: BaseJoinExec if join.children.exists(readsState) => State
  }

  val Stateful: Regex = "State|^Streaming|Watermark".r

  val State =
    "It works on a stream's state, which stays on Spark so that checkpoints do not change. Nothing needs to be done."

  private object IsStateful extends ClassValue[Boolean] {
    override def computeValue(node: Class[_]): Boolean =
      Stateful.findFirstIn(node.getSimpleName).nonEmpty
  }

  private def readsState(plan: SparkPlan): Boolean = !plan.isInstanceOf[Exchange] &&
    (IsStateful.get(plan.getClass) || plan.children.exists(readsState))
}
