package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions.{And, Attribute, Exists, Expression, Not}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan, Project}
import org.apache.spark.sql.catalyst.trees.TreePattern

/**
 * Tests EXISTS after the inner joins that drop most rows. Spark pushes it to the scan like any
 * filter, though it is a join with a large table.
 *
 * {{{
 * (a WHERE EXISTS big) JOIN few   =>   (a JOIN few) WHERE EXISTS big
 * }}}
 *
 * A filter commutes with an inner join, and nothing that sees other rows now can raise.
 */
object DelayExists extends Rewrite("EXISTS tested after joins") {
  override protected def rewrite(plan: LogicalPlan): LogicalPlan =
    plan.transformDownWithPruning(_.containsPattern(TreePattern.EXISTS_SUBQUERY)) {
      case run @ InnerJoins(_) =>
        delay(run).getOrElse(run)
    }

  private def isCostly(test: Expression): Boolean = test match {
    case Not(inner) => isCostly(inner)
    case exists: Exists =>
      exists.joinCond.nonEmpty && exists.joinCond.forall(Harmless(_)) && readsLargeFiles(
        exists.plan)
    case _ => false
  }

  /** An input without its costly tests, and those. */
  private def split(input: LogicalPlan): (LogicalPlan, Seq[Expression]) = input match {
    case Project(list, filter: Filter) if list.forall(_.isInstanceOf[Attribute]) =>
      val (rest, tests) = split(filter)
      (
        Project(
          (list ++ filter.output.filter(column =>
            tests.exists(_.references.contains(column)))).distinct,
          rest),
        tests)
    case Filter(condition, child) =>
      val (tests, others) = splitConjunctivePredicates(condition).partition(isCostly)
      if (others.forall(Harmless(_)))
        (others.reduceOption(And(_, _)).fold(child)(Filter(_, child)), tests)
      else (input, Nil)
    case _ => (input, Nil)
  }

  private def delay(run: LogicalPlan): Option[LogicalPlan] = {
    val (inputs, conditions) = InnerJoins.flatten(run)
    val (rest, tests) = inputs.map(split).unzip
    for {
      all <- tests.flatten.reduceOption(And(_, _))
      if inputs.size <= InnerJoins.MaxInputs && run.deterministic && conditions.forall(
        Harmless(_)) && inputs.forall(Harmless.input)
      parts <- InnerJoins.parts(rest)
      joined <- InnerJoins.greedy(parts, conditions)
      if parts.zip(tests).forall { case (part, own) =>
        own.isEmpty || isFarFewer(joined.estimate.rows, part.estimate.rows)
      }
    } yield Project(run.output, Filter(all, joined.plan))
  }
}
