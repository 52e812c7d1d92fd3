package dev.ferro.rewrite

import dev.ferro.rewrite.InnerJoins.{greedy, Part}
import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan, Project}

/**
 * Aggregates before an inner join with large tables that only describe the groups.
 *
 * {{{
 * Aggregate(name, sum(x), sales JOIN people)
 *   =>   Aggregate(name, sum(s), Aggregate(person, sum(x) AS s, sales) JOIN people)
 * }}}
 *
 * The first aggregate groups by every column that the join or the second one reads, so a group's
 * rows all have the same matches. Where there are several, the group is counted once for each.
 */
object AggregateBeforeJoin extends Rewrite("aggregate before join") {
  override protected def rewrite(plan: LogicalPlan): LogicalPlan = plan.transformUp {
    case aggregate: Aggregate =>
      split(aggregate).getOrElse(aggregate)
  }

  private def split(aggregate: Aggregate): Option[LogicalPlan] = {
    val (inputs, conditions) = InnerJoins.flatten(aggregate.child)
    val possible =
      inputs.size > 1 && inputs.size <= InnerJoins.MaxInputs && conditions.forall(Harmless(_)) &&
        inputs.forall(Harmless.input) && readsLargeFiles(aggregate)
    for {
      levels <- if (possible) TwoLevels.of(aggregate) else None
      parts <- InnerJoins.parts(inputs)
      largest = parts.maxBy(_.estimate.most)
      // An input that a filter has thinned out drops rows, which is best done first.
      (early, late) = parts.partition { part =>
        (part eq largest) || part.plan.output.exists(
          levels.arguments.contains) || part.estimate.rows < part.estimate.most / 2
      }
      if late.exists(part => isLarge(part.estimate, part.plan.output))
      (inside, outside) = conditions.partition(
        _.references.subsetOf(AttributeSet(early.flatMap(_.plan.output))))
      joined <- greedy(early, inside)
      keys = joined.plan.output.filter((levels.grouping ++ AttributeSet(outside)).contains)
      if areKeys(keys) && isFarFewer(joined.estimate.groups(keys), joined.estimate.rows)
      first = levels.first(keys, joined.plan)
      all <- Estimate.of(first).flatMap(groups => greedy(Part(first, groups) +: late, outside))
    } yield levels.second(
      Project(all.plan.output.filter(levels.second(all.plan).references.contains), all.plan))
  }
}
