package dev.ferro.rewrite

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildSide}
import org.apache.spark.sql.catalyst.plans.JoinType
import org.apache.spark.sql.execution.{BinaryExecNode, SparkPlan}
import org.apache.spark.sql.execution.adaptive._
import org.apache.spark.sql.execution.exchange.{EnsureRequirements, ShuffleExchangeLike}
import org.apache.spark.sql.execution.joins.ShuffledJoin
import org.apache.spark.sql.internal.SQLConf

/**
 * A join whose smaller side is shuffled first, while the larger waits. Adaptive execution then
 * plans it again with that side's true size, and may never have to shuffle the larger.
 */
final case class PendingJoin(
    leftKeys: Seq[Expression],
    rightKeys: Seq[Expression],
    joinType: JoinType,
    smaller: BuildSide,
    condition: Option[Expression],
    left: SparkPlan,
    right: SparkPlan)
    extends BinaryExecNode {

  private lazy val shuffled =
    HashJoinStrategy.shuffled(leftKeys, rightKeys, joinType, smaller, condition, left, right)

  override def nodeName: String = "FerroPendingJoin"

  override def output: Seq[Attribute] = shuffled.output

  def isDue: Boolean = (if (smaller == BuildLeft) left else right) match {
    case stage: QueryStageExec => stage.isMaterialized
    case _ => false
  }

  /** What runs if no new plan is made, as when the smaller side turns out to be a reused stage. */
  def resolve: SparkPlan = EnsureRequirements().apply(shuffled)

  override protected def doExecute(): RDD[InternalRow] =
    HashJoinStrategy.forSpark(resolve).execute()

  override protected def withNewChildrenInternal(
      newLeft: SparkPlan,
      newRight: SparkPlan): SparkPlan =
    copy(left = newLeft, right = newRight)
}

/**
 * Spark's cost of a plan, its shuffles, except that any plan beats one with a pending join that is
 * due.
 */
final class PendingJoinCosts extends CostEvaluator {
  override def evaluateCost(plan: SparkPlan): Cost = {
    val favoursSkewJoins = SQLConf.get.getConf(SQLConf.ADAPTIVE_FORCE_OPTIMIZE_SKEWED_JOIN)
    PlanCost(plan.collect {
      case join: PendingJoin if join.isDue => 1L << 48
      // A pending join hides a shuffle, and has no partitioning that could spare one above it.
      case _: PendingJoin | _: ShuffleExchangeLike => 1L
      case join: ShuffledJoin if favoursSkewJoins && join.isSkewJoin => -1L << 32
    }.sum)
  }
}

private final case class PlanCost(value: Long) extends Cost {
  override def compare(other: Cost): Int = value.compare(other.asInstanceOf[PlanCost].value)
}
