package dev.ferro.convert

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec

/**
 * What a streaming query keeps on Spark. A micro-batch is an ordinary query but for its stateful
 * operators, which have no native form, so a checkpoint never depends on the engine.
 */
object Streaming {

  /** A source that never ends its task would leave rows waiting for a batch to fill. */
  def obstacleToAll(plan: SparkPlan): Option[String] = plan.collectFirst {
    case source if Set("ContinuousScan", "RealTimeStreamScan")(kind(source)) =>
      "Its stream passes on each row at once. With a micro-batch trigger it can run natively."
  }

  /** The state store needs each key once, which a native merge does not promise before the last. */
  def obstacle(plan: SparkPlan): Option[String] = PartialFunction.condOpt(plan) {
    case aggregate: BaseAggregateExec
        if aggregate.isStreaming && aggregate.requiredChildDistributionExpressions.nonEmpty =>
      State
  }

  val State =
    "It works on a stream's state, which stays on Spark so that checkpoints do not change. Nothing needs to be done."

  private def kind(plan: SparkPlan) = plan.getClass.getSimpleName.stripSuffix("Exec")
}
