package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning
import org.apache.spark.sql.catalyst.plans.Cross
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.trees.TreePattern
import org.apache.spark.sql.execution.datasources.LogicalRelation

/**
 * Computes in one pass the one-row aggregates, joined or in scalar subqueries, that differ only in
 * their filters.
 *
 * {{{
 * Aggregate(f(x), t WHERE a) JOIN Aggregate(g(y), t WHERE b)
 *   =>   Aggregate(f(x) FILTER a, g(y) FILTER b, t WHERE a OR b)
 * }}}
 *
 * Each function sees the rows that it saw before, and an aggregate without groups always gives one
 * row.
 */
object ShareScans extends Rewrite("one scan for several aggregates") {
  override protected def rewrite(plan: LogicalPlan): LogicalPlan =
    shareSubqueries(plan).transformDown { case run @ InnerJoins(_) =>
      val (inputs, conditions) = InnerJoins.flatten(run)
      val groups = if (conditions.isEmpty) merge(inputs) else Nil
      if (groups.isEmpty) run
      else {
        val rest = inputs.filterNot(input => groups.exists(_._1.exists(_ eq input)))
        Project(
          run.output,
          (rest ++ groups.map(_._2)).reduce(Join(_, _, Cross, None, JoinHint.NONE)))
      }
    }

  private def shareSubqueries(plan: LogicalPlan): LogicalPlan = {
    val subqueries = plan.flatMap(
      _.expressions
        .filter(_.containsPattern(TreePattern.SCALAR_SUBQUERY))
        .flatMap(_.collect {
          case scalar: ScalarSubquery if scalar.children.isEmpty => scalar.plan
        }))
    val fields = merge(subqueries.distinct).flatMap { case (parts, merged) =>
      val row = CreateNamedStruct(merged.output.zipWithIndex.flatMap { case (column, n) =>
        Seq(Literal(s"_$n"), column)
      })
      val shared = Project(Seq(Alias(row, "shared")()), merged)
      parts.zipWithIndex.map { case (part, n) => part -> GetStructField(ScalarSubquery(shared), n) }
    }.toMap
    if (fields.isEmpty) plan
    else
      plan.transformAllExpressions {
        case scalar: ScalarSubquery if scalar.children.isEmpty =>
          fields.getOrElse(scalar.plan, scalar)
      }
  }

  /** Tables under inner joins without their filters, and those filters. */
  private def skeleton(plan: LogicalPlan): Option[(LogicalPlan, Seq[Expression])] = plan match {
    case table: LogicalRelation => Some((table, Nil))
    case Project(list, child) if list.forall(_.isInstanceOf[Attribute]) => skeleton(child)
    case Filter(condition, child) if Harmless(condition) =>
      skeleton(child).map { case (tables, filters) =>
        (tables, filters ++ splitConjunctivePredicates(condition))
      }
    case join @ InnerJoins(conditions) if conditions.forall(Harmless(_)) =>
      for (left <- skeleton(join.children.head); right <- skeleton(join.children.last))
        yield (join.withNewChildren(Seq(left._1, right._1)), left._2 ++ right._2)
    case _ => None
  }

  /** Each set of plans that one can stand for, with that one. Its columns are theirs, in order. */
  private def merge(plans: Seq[LogicalPlan]): Seq[(Seq[LogicalPlan], LogicalPlan)] = {
    val candidates = for {
      aggregate <- plans.collect { case aggregate: Aggregate => aggregate }
      if aggregate.groupingExpressions.isEmpty && aggregate.deterministic && readsLargeFiles(
        aggregate)
      if !aggregate.expressions.exists(_.exists {
        case call: AggregateExpression => call.isDistinct || !Harmless(call)
        case other => other.isInstanceOf[SubqueryExpression]
      })
      (tables, filters) <- skeleton(aggregate.child)
    } yield (aggregate, tables, filters)
    val shapes = candidates.map(_._2.canonicalized).distinct
    shapes.map(shape => candidates.filter(_._2.canonicalized == shape)).filter(_.size > 1).flatMap {
      group =>
        val tables = group.head._2
        def renamed[E <: Expression](own: LogicalPlan)(e: E): E = {
          val names = AttributeMap(own.output.zip(tables.output))
          e.transform { case column: Attribute => names.getOrElse(column, column) }.asInstanceOf[E]
        }
        val filters = group.map { case (_, own, filters) => filters.map(renamed(own)(_)) }
        val common = filters.head.filter { filter =>
          filters.forall(_.exists(_.semanticEquals(filter))) && tables
            .collectLeaves()
            .exists(table => filter.references.subsetOf(table.outputSet))
        }
        val own = filters.map(
          _.filterNot(filter => common.exists(_.semanticEquals(filter))).reduceOption(And(_, _)))
        val any =
          if (own.contains(None)) None else Some(buildBalancedPredicate(own.flatten, Or(_, _)))
        val child = tables.transformUp { case table: LogicalRelation =>
          (common ++ any)
            .flatMap(extractPredicatesWithinOutputSet(_, table.outputSet))
            .reduceOption(And(_, _))
            .fold[LogicalPlan](table)(Filter(_, table))
        }
        val results = group.zip(own).flatMap { case ((aggregate, tables, _), filter) =>
          aggregate.aggregateExpressions.map(
            renamed(tables)(_)
              .transformUp { case call: AggregateExpression =>
                call.copy(
                  filter = (filter ++ call.filter).reduceOption(And(_, _)),
                  resultId = NamedExpression.newExprId)
              }
              .asInstanceOf[NamedExpression])
        }
        // Filters on different tables may let far more pairs through together than apart.
        def rows(plan: LogicalPlan) = Estimate.of(plan).fold(0.0)(_.rows)
        Some(group.map(_._1) -> ColumnPruning(Aggregate(Nil, results, child))).filter(_ =>
          rows(child) <= 2 * group.map(part => rows(part._1.child)).sum)
    }
  }
}
