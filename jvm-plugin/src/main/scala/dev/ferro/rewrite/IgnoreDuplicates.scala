package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{Max, Min}
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftAnti, LeftSemi}
import org.apache.spark.sql.catalyst.plans.logical._

/**
 * Shrinks the input of an IN, EXISTS, INTERSECT or EXCEPT, of which only the distinct rows matter.
 *
 * {{{
 * a SEMI JOIN b ON a.k = b.k               =>   a SEMI JOIN Distinct(b)
 * a SEMI JOIN b ON a.k = b.k AND x <> y    =>   a SEMI JOIN Aggregate(k, min(y), max(y), b)
 * x IN (SELECT a.k FROM a JOIN b)          =>   x IN (SELECT a.k FROM a SEMI JOIN b)
 * }}}
 *
 * Some `y` differs from `x` exactly if the least or the greatest does, and likewise for an order.
 * Null values of `y` satisfy no such comparison, and `min` and `max` skip them.
 */
object IgnoreDuplicates extends Rewrite("duplicates dropped before a semi join") {
  override protected def rewrite(plan: LogicalPlan): LogicalPlan = plan
    .transformUp {
      case Join(left, right, kind @ (LeftSemi | LeftAnti), Some(condition), JoinHint.NONE)
          if readsLargeFiles(right) =>
        val (fewer, conditions) = shrink(asSet(right), splitConjunctivePredicates(condition))
        if (fewer eq right) Join(left, right, kind, Some(condition), JoinHint.NONE)
        else Join(left, fewer, kind, Some(conditions.reduce(And(_, _))), JoinHint.NONE)
    }
    .transformAllExpressions {
      case exists: Exists
          if exists.joinCond.nonEmpty && exists.hint.isEmpty && readsLargeFiles(exists.plan) =>
        val (fewer, conditions) =
          shrink(asSet(exists.plan), exists.joinCond.flatMap(splitConjunctivePredicates))
        if (fewer eq exists.plan) exists else exists.copy(plan = fewer, joinCond = conditions)
      case list: ListQuery if readsLargeFiles(list.plan) =>
        list.withNewPlan(distinct(asSet(list.plan)))
    }

  /** The same distinct rows, without joins that only multiply them. */
  private def asSet(plan: LogicalPlan): LogicalPlan = plan match {
    case _ if !plan.expressions.forall(Harmless(_)) => plan
    case Project(list, join @ Join(left, right, _: InnerLike, Some(condition), JoinHint.NONE))
        if Harmless(condition) && multiplies(join) =>
      Seq(left -> right, right -> left)
        .collectFirst {
          case (kept, other) if plan.references.subsetOf(kept.outputSet) =>
            val (fewer, conditions) = shrink(asSet(other), splitConjunctivePredicates(condition))
            Project(
              list,
              Join(asSet(kept), fewer, LeftSemi, Some(conditions.reduce(And(_, _))), JoinHint.NONE))
        }
        .getOrElse(plan.mapChildren(asSet))
    case _: Project | _: Filter | InnerJoins(_) => plan.mapChildren(asSet)
    case _ => plan
  }

  private def multiplies(join: Join) = Estimate
    .of(join)
    .exists(joined =>
      join.children.flatMap(Estimate.of).forall(side => isFarFewer(side.rows, joined.rows, 2)))

  private def reduces(plan: LogicalPlan, keys: Seq[Attribute]) =
    areKeys(keys) && Harmless.input(plan) &&
      Estimate
        .of(plan)
        .exists(rows => isLarge(rows, plan.output) && isFarFewer(rows.groups(keys), rows.rows))

  private def distinct(plan: LogicalPlan) =
    if (reduces(plan, plan.output)) Aggregate(plan.output, plan.output, plan) else plan

  /** The rows that an existence test looks among, and its conditions on them. */
  private def shrink(
      rows: LogicalPlan,
      conditions: Seq[Expression]): (LogicalPlan, Seq[Expression]) = {
    def ownSide(comparison: BinaryComparison) =
      comparison.children.filter(_.references.exists(rows.outputSet.contains)) match {
        case Seq(column: Attribute) if areKeys(Seq(column)) => Some(column)
        case _ => None
      }
    val (equalities, others) = conditions.partition(PartialFunction.cond(_) {
      case _: EqualTo | _: EqualNullSafe => true
    })
    val keys = rows.output.filter(AttributeSet(equalities).contains)
    val compared = others match {
      case Seq(Not(differs: EqualTo)) => ownSide(differs)
      case Seq(order: BinaryComparison) => ownSide(order)
      case _ => None
    }
    compared.filter(_ => reduces(rows, keys)).fold((distinct(rows), conditions)) { column =>
      val ends = Seq(Min(column), Max(column)).map(end =>
        Alias(end.toAggregateExpression(), end.prettyName)())
      val either = ends.map(end =>
        others.head.transform { case e: Attribute if e.semanticEquals(column) => end.toAttribute })
      (Aggregate(keys, keys ++ ends, rows), equalities :+ either.reduce(Or(_, _)))
    }
  }
}
