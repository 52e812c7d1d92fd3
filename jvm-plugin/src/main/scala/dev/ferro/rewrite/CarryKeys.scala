package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{Inner, LeftOuter, LeftSemi}
import org.apache.spark.sql.catalyst.plans.logical._

/**
 * Lets a joined aggregate, such as a correlated subquery, compute only the groups that a filter on
 * the other side leaves a partner for.
 *
 * {{{
 * few JOIN Aggregate(k, rows)   =>   few JOIN Aggregate(k, rows SEMI JOIN few)
 * }}}
 *
 * The join gives no group without a partner, and the semi join drops only whole groups.
 */
object CarryKeys extends Rewrite("keys carried into an aggregate") {

  override protected def rewrite(plan: LogicalPlan): LogicalPlan = plan.transformUp {
    case join @ Join(left, right, Inner | LeftOuter | LeftSemi, Some(condition), _)
        if right.exists(_.isInstanceOf[Aggregate]) && join.deterministic && readsLargeFiles(
          right) &&
          !right.exists(!_.expressions.forall(Harmless(_))) =>
      val pairs = splitConjunctivePredicates(condition).collect {
        case EqualTo(a: Attribute, b: Attribute) =>
          if (left.outputSet.contains(a)) (a, b) else (b, a)
      }
      val narrowed = for {
        (own, theirs) <- pairs.iterator if left.outputSet.contains(own) && areKeys(Seq(own))
        keys <- source(left, own).iterator
        filtered <- narrow(right, theirs, keys, grouped = false).iterator
      } yield join.copy(right = filtered)
      if (narrowed.hasNext) narrowed.next() else join
  }

  /** One table's filtered column, among whose values all of `key`'s lie. */
  private def source(plan: LogicalPlan, key: Attribute): Option[LogicalPlan] = {
    def isScan(plan: LogicalPlan) = !plan.exists {
      case node @ (_: Project | _: Filter) =>
        node.expressions.exists(e => !e.deterministic || SubqueryExpression.hasSubquery(e))
      case node => node.children.nonEmpty
    }
    val listed = for {
      filter <- Some(plan).collect { case filter: Filter => filter }
      list <- splitConjunctivePredicates(filter.condition).collectFirst {
        case InSubquery(Seq(value), list)
            if value.semanticEquals(key) && list.children.isEmpty && isScan(list.plan) =>
          list.plan
      }
    } yield Project(Seq(Alias(list.output.head, key.name)()), list)
    listed.orElse(plan match {
      case _ if isScan(plan) && Harmless.input(plan) =>
        Some(Project(Seq(Alias(key, key.name)()), plan))
      case _: Project | _: Filter | _: Join =>
        plan.children.find(_.outputSet.contains(key)).flatMap(source(_, key))
      case _ => None
    })
  }

  /** Puts the semi join as far down as the key goes, if that is below an aggregate. */
  private def narrow(
      plan: LogicalPlan,
      key: Attribute,
      keys: LogicalPlan,
      grouped: Boolean): Option[LogicalPlan] = {
    def below(grouped: Boolean) = plan.children.find(_.outputSet.contains(key)).flatMap { child =>
      narrow(child, key, keys, grouped).map(narrowed =>
        plan.mapChildren(other => if (other eq child) narrowed else other))
    }
    def pays = Estimate.of(plan).zip(Estimate.of(keys)).exists { case (rows, few) =>
      isFarFewer(few.rows, rows.domain(Seq(key)), 10) && isFarFewer(few.most, rows.most, 1)
    }
    plan match {
      case _: Aggregate => below(grouped = true)
      case _: Project | _: Filter | InnerJoins(_)
          if plan.exists(node => node.children.size > 1 || node.isInstanceOf[Aggregate]) =>
        below(grouped)
      case _ if grouped && pays =>
        Some(Join(plan, keys, LeftSemi, Some(EqualTo(key, keys.output.head)), JoinHint.NONE))
      case _ => None
    }
  }
}
