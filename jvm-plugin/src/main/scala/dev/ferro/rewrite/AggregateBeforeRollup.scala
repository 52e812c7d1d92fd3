package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, Expand, LogicalPlan}

/**
 * Groups by all keys of a ROLLUP, CUBE or GROUPING SETS once, so that only those groups are copied
 * for each set.
 *
 * {{{
 * Aggregate(Expand(rows))   =>   Aggregate(Expand(Aggregate(rows)))
 * }}}
 *
 * Each set's group is a union of the finest ones. No rows give no groups, as before.
 */
object AggregateBeforeRollup extends Rewrite("aggregate before rollup") {
  override protected def rewrite(plan: LogicalPlan): LogicalPlan = plan.transformUp {
    case aggregate: Aggregate =>
      Some(aggregate.child)
        .collect {
          case expand: Expand
              if expand.projections.size > 2 && expand.deterministic && readsLargeFiles(expand) =>
            expand
        }
        .flatMap(expand => TwoLevels.of(aggregate).flatMap(split(_, expand)))
        .getOrElse(aggregate)
  }

  private def split(levels: TwoLevels, expand: Expand): Option[LogicalPlan] = {
    val columns = expand.output.zip(expand.projections.transpose)
    val unchanged = AttributeSet(columns.collect {
      case (column, values) if values.forall(_.semanticEquals(column)) => column
    })
    val (grouped, values) = columns.filter(column => levels.grouping.contains(column._1)).unzip
    val keys = AttributeSet(values.flatten).toSeq
    val partials = levels.partials.map(_.toAttribute)
    Some(levels.first(keys, expand.child))
      .filter(_ => levels.arguments.subsetOf(unchanged) && areKeys(keys))
      .filter(_ =>
        Estimate.of(expand.child).exists(rows => isFarFewer(rows.groups(keys), rows.rows)))
      .map(finest =>
        levels.second(Expand(values.transpose.map(_ ++ partials), grouped ++ partials, finest)))
  }
}
