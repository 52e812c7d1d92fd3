package dev.ferro.convert

import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan

/**
 * Where an operator runs, or in a trial where it would.
 *
 * @param reason
 *   why it stays on Spark, and what the user can do about it
 * @param jvmExpressions
 *   of a native operator, the names of those that it calls on the JVM
 */
final case class Verdict(reason: Option[String], jvmExpressions: Seq[String], trial: Boolean) {
  def isNative: Boolean = reason.isEmpty
}

object Verdict {
  val Tag: TreeNodeTag[Verdict] = TreeNodeTag("ferro.verdict")

  def of(plan: SparkPlan): Option[Verdict] = plan.getTagValue(Tag)
}
