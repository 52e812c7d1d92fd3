package dev.ferro.rewrite

import dev.ferro.translate.Types
import org.apache.spark.sql.catalyst.expressions.{Attribute, PredicateHelper}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern
import org.apache.spark.sql.execution.datasources.LogicalRelation
import org.apache.spark.sql.ferro.FerroConf
import org.apache.spark.sql.types.{DoubleType, FloatType}

/**
 * A rule that runs once, after Spark has pushed filters down and before it turns subqueries into
 * joins. Like any rule, it can be named in `spark.sql.optimizer.excludedRules`.
 */
abstract class Rewrite(val description: String) extends Rule[LogicalPlan] with PredicateHelper {

  /** Whether one estimate is so far below another that a step which costs a stage pays. */
  protected def isFarFewer(fewer: Double, more: Double, factor: Int = 4): Boolean =
    fewer * factor <= more || FerroConf.largeInputBytes(conf) == 0

  protected def rewrite(plan: LogicalPlan): LogicalPlan

  final override def apply(plan: LogicalPlan): LogicalPlan =
    if (
      FerroConf.rewritesPlans(conf) && !plan.isStreaming && !plan.containsPattern(
        TreePattern.OUTER_REFERENCE)
    ) rewrite(plan)
    else plan

  /** Other sources may not be asked for their size before their filters are pushed down. */
  protected def readsLargeFiles(plan: LogicalPlan): Boolean = {
    val leaves = plan.collectLeaves()
    leaves.forall(_.isInstanceOf[LogicalRelation]) && leaves.exists(
      _.stats.sizeInBytes > FerroConf.largeInputBytes(conf))
  }

  protected def isLarge(estimate: Estimate, columns: Seq[Attribute]): Boolean =
    estimate.rows * estimate.width(columns) >= FerroConf.largeInputBytes(conf)

  /** Whether grouping by these leaves their values as they are. It would merge 0.0 and -0.0. */
  protected def areKeys(columns: Seq[Attribute]): Boolean = columns.nonEmpty &&
    columns.map(_.dataType).forall(t => Types.isComparable(t) && t != FloatType && t != DoubleType)
}
