package dev.ferro.exec

import dev.ferro.translate.{Relation, Stage}
import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ExchangeQueryStageExec}
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.ferro.NativeRows

/** Reads what lies under one of Ferro's operators. */
object NativeSource {

  /** The node behind the wrappers that adaptive execution and reuse put around an exchange. */
  @scala.annotation.tailrec
  def unwrap(plan: SparkPlan): SparkPlan = plan match {
    case read: AQEShuffleReadExec => unwrap(read.child)
    case stage: ExchangeQueryStageExec => unwrap(stage.plan)
    case reused: ReusedExchangeExec => unwrap(reused.child)
    case _ => plan
  }

  def isNative(plan: SparkPlan): Boolean = unwrap(plan) match {
    case _: FerroToRow => false
    case other => other.isInstanceOf[FerroPlan]
  }

  def broadcast(plan: SparkPlan): Option[FerroBroadcastExchange] =
    PartialFunction.condOpt(unwrap(plan)) { case exchange: FerroBroadcastExchange => exchange }

  def apply(plan: SparkPlan, stage: Stage, needed: Option[AttributeSet] = None): Relation =
    unwrap(plan) match {
      case fused: Fused => fused.relation(stage, needed)
      case exchange: FerroBroadcastExchange =>
        Relation.input(stage, stage.broadcastInput(exchange.frames()), frames = true, plan.output)
      case _ => NativeRows.relation(plan.execute(), stage, plan.output)
    }
}
