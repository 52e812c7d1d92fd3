package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{
  AggregateExpression,
  HyperLogLogPlusPlus
}
import org.apache.spark.sql.catalyst.plans.Inner
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.datasources.LogicalRelation

/**
 * Computes `approx_count_distinct` apart from DISTINCT aggregates, beside which Spark would carry a
 * sketch for each distinct value.
 *
 * {{{
 * Aggregate(distinct, sketch)   =>   Aggregate(distinct) JOIN Aggregate(sketch)
 * }}}
 *
 * Both read the same rows, so they have the same groups, and a sketch does not depend on the order.
 */
object SeparateSketches extends Rewrite("sketches apart from distinct aggregates") {
  override protected def rewrite(plan: LogicalPlan): LogicalPlan = plan.transformUp {
    case aggregate: Aggregate =>
      val calls = aggregate.aggregateExpressions
        .flatMap(_.collect { case call: AggregateExpression => call })
        .distinct
      val (sketches, others) =
        calls.partition(_.aggregateFunction.isInstanceOf[HyperLogLogPlusPlus])
      val keys = aggregate.groupingExpressions.collect { case key: Attribute => key }
      val applies = sketches.nonEmpty && others.exists(_.isDistinct) && aggregate.deterministic &&
        keys == aggregate.groupingExpressions && (keys.isEmpty || areKeys(keys)) &&
        isScan(aggregate.child) && readsLargeFiles(aggregate)
      if (applies) separate(aggregate, keys.distinct, others, sketches) else aggregate
  }

  /** Whether the rows are cheap to read twice. */
  private def isScan(plan: LogicalPlan): Boolean = plan match {
    case _: Project | _: Filter =>
      !plan.expressions.exists(_.exists(e =>
        e.isInstanceOf[UserDefinedExpression] || e.isInstanceOf[SubqueryExpression])) &&
      isScan(plan.children.head)
    case _ => plan.isInstanceOf[LogicalRelation]
  }

  private def separate(
      aggregate: Aggregate,
      keys: Seq[Attribute],
      others: Seq[Expression],
      sketches: Seq[Expression]) = {
    val named = (others ++ sketches).map(call => call -> Alias(call, "call")()).toMap
    val copies = keys.map(key => Alias(key, key.name)())
    val equal =
      keys.zip(copies).map { case (key, copy) => EqualNullSafe(key, copy.toAttribute): Expression }
    val joined = Join(
      Aggregate(keys, keys ++ others.map(named), aggregate.child),
      Aggregate(keys, copies ++ sketches.map(named), aggregate.child),
      Inner,
      equal.reduceOption(And(_, _)),
      JoinHint.NONE
    )
    val results = aggregate.aggregateExpressions.map(_.transformDown {
      case call: AggregateExpression => named(call).toAttribute
    })
    Project(results.map(_.asInstanceOf[NamedExpression]), joined)
  }
}
