package dev.ferro.rewrite

import dev.ferro.rewrite.InnerJoins.{flatten, greedy, MaxInputs, Part}
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan, Project}
import org.apache.spark.sql.catalyst.trees.TreePattern

/**
 * Joins the inputs of a run of inner joins in the order that keeps the intermediate results small,
 * if that is estimated to halve their rows.
 *
 * {{{
 * (sales JOIN inventory) JOIN dates   =>   (sales JOIN dates) JOIN inventory
 * }}}
 *
 * Inner joins commute, so the rows are the same. No error is new either: a condition that might
 * raise is tested last, on rows that Spark's order would have shown it too, and an input that
 * computes a value which might raise keeps the order as it is.
 */
object ReorderJoins extends Rewrite("joins reordered") {
  override protected def rewrite(plan: LogicalPlan): LogicalPlan = plan match {
    case _ if !plan.containsPattern(TreePattern.INNER_LIKE_JOIN) => plan
    case InnerJoins(_) =>
      val run = mapInputs(plan)
      reorder(run).getOrElse(run)
    case _ => plan.mapChildren(rewrite)
  }

  private def mapInputs(plan: LogicalPlan): LogicalPlan = plan match {
    case InnerJoins(_) => plan.mapChildren(mapInputs)
    case input => rewrite(input)
  }

  private def reorder(run: LogicalPlan): Option[LogicalPlan] = {
    val (inputs, conditions) = flatten(run)
    val (safe, risky) = conditions.partition(Harmless(_))
    val possible =
      inputs.size >= 3 && inputs.size <= MaxInputs && run.deterministic && inputs.forall(
        Harmless.input) &&
        !conditions.exists(SubqueryExpression.hasSubquery) && risky.size <= 1
    if (!possible || !inputs.exists(readsLargeFiles)) None
    else
      InnerJoins.parts(inputs).flatMap { parts =>
        def written(plan: LogicalPlan): Part = plan match {
          case InnerJoins(own) => plan.children.map(written).reduce(_.join(_, own))
          case input => parts(inputs.indexWhere(_ eq input))
        }
        val cost = written(run).cost
        // With one large input, each join filters its scan whatever their order, unless one multiplies.
        val matters =
          inputs.count(readsLargeFiles) > 1 || cost > inputs.size * parts.map(_.estimate.rows).max
        (if (matters) greedy(parts, safe) else None).filter(_.cost < cost / 2).map { best =>
          Project(
            run.output,
            risky.foldLeft(best.plan)((plan, condition) => Filter(condition, plan)))
        }
      }
  }
}
