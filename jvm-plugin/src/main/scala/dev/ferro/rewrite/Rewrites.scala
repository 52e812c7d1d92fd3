package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{QueryExecution, SparkPlan}

/** Tells which rewrites have changed a query. */
object Rewrites {

  /** On a physical operator, what a rewrite made of it. */
  val Tag: TreeNodeTag[String] = TreeNodeTag("ferro.rewrite")

  /** In the order in which they run. */
  val Logical: Seq[Rewrite] = Seq(
    ShareScans,
    DelayExists,
    IgnoreDuplicates,
    CarryKeys,
    SeparateSketches,
    AggregateBeforeRollup,
    AggregateBeforeJoin,
    ReorderJoins)

  def noting[P <: SparkPlan](rewrite: String)(plan: P): P = {
    plan.setTagValue(Tag, rewrite)
    plan
  }

  def logical(query: QueryExecution): Seq[String] = Logical
    .filter(rule => query.tracker.rules.get(rule.ruleName).exists(_.numEffectiveInvocations > 0))
    .map(_.description)
}
