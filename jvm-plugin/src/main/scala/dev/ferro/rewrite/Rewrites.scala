package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{QueryExecution, SparkPlan}

/** Tells which rewrites have changed a query. */
object Rewrites {

  /** On a physical operator, what a rewrite made of it. */
  val Tag: TreeNodeTag[String] = TreeNodeTag("ferro.rewrite")

  private val Rules = Seq[(Class[_], String)](classOf[ReorderJoins] -> "joins reordered")

  def noting[P <: SparkPlan](rewrite: String)(plan: P): P = {
    plan.setTagValue(Tag, rewrite)
    plan
  }

  def logical(query: QueryExecution): Seq[String] = Rules.collect {
    case (rule, name)
        if query.tracker.rules.get(rule.getName).exists(_.numEffectiveInvocations > 0) =>
      name
  }
}
