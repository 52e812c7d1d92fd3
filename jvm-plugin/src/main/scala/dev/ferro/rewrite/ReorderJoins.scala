package dev.ferro.rewrite

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{Inner, InnerLike}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern
import org.apache.spark.sql.execution.datasources.LogicalRelation
import org.apache.spark.sql.ferro.{FerroConf, Shims}
import org.apache.spark.sql.types.NumericType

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
final class ReorderJoins(session: SparkSession) extends Rule[LogicalPlan] with PredicateHelper {
  import ReorderJoins._

  override def apply(plan: LogicalPlan): LogicalPlan =
    if (FerroConf.rewritesPlans(session.sessionState.conf) && !plan.isStreaming) rewrite(plan)
    else plan

  private def rewrite(plan: LogicalPlan): LogicalPlan = plan match {
    case _ if !plan.containsPattern(TreePattern.INNER_LIKE_JOIN) => plan
    case Run(_) =>
      val run = mapInputs(plan)
      reorder(run).getOrElse(run)
    case _ => plan.mapChildren(rewrite)
  }

  private def mapInputs(plan: LogicalPlan): LogicalPlan = plan match {
    case Run(_) => plan.mapChildren(mapInputs)
    case input => rewrite(input)
  }

  private def flatten(plan: LogicalPlan): (Seq[LogicalPlan], Seq[Expression]) = plan match {
    case Run(condition) =>
      val (inputs, conditions) = plan.children.map(flatten).unzip
      (inputs.flatten, conditions.flatten ++ condition.toSeq.flatMap(splitConjunctivePredicates))
    case input => (Seq(input), Nil)
  }

  private def reorder(run: LogicalPlan): Option[LogicalPlan] = {
    val (inputs, conditions) = flatten(run)
    val (safe, risky) = conditions.partition(cannotRaise)
    // With one large input, each join filters its scan, whatever their order.
    lazy val large = inputs.count(
      _.collectLeaves().exists(
        _.stats.sizeInBytes > FerroConf.largeInputBytes(session.sessionState.conf)))
    lazy val estimates = inputs.map(Estimate.of)
    val possible =
      inputs.size >= 3 && inputs.size <= MaxInputs && run.deterministic && inputs.forall(
        computesSafely) &&
        !conditions.exists(SubqueryExpression.hasSubquery) && risky.size <= 1
    if (!possible || !inputs.forall(isFiles) || large < 2 || estimates.contains(None)) None
    else {
      val parts = inputs.zip(estimates.flatten).map { case (input, estimate) =>
        Part(input, estimate, cost = 0)
      }
      def written(plan: LogicalPlan): Part = plan match {
        case Run(condition) =>
          plan.children
            .map(written)
            .reduce(_.join(_, condition.toSeq.flatMap(splitConjunctivePredicates)))
        case input => parts(inputs.indexWhere(_ eq input))
      }
      greedy(parts, safe).filter(_.cost < written(run).cost / 2).map { best =>
        Project(run.output, risky.foldLeft(best.plan)((plan, condition) => Filter(condition, plan)))
      }
    }
  }

  /**
   * Joins the two parts with the smallest result, among those that an equality connects, until one
   * is left.
   */
  @scala.annotation.tailrec
  private def greedy(parts: Seq[Part], conditions: Seq[Expression]): Option[Part] =
    if (parts.size == 1) parts.headOption.filter(_ => conditions.isEmpty)
    else {
      val candidates = for {
        Seq(a, b) <- parts.indices.combinations(2).map(_.map(parts)).toSeq
        both = a.plan.outputSet ++ b.plan.outputSet
        (due, later) = conditions.partition(_.references.subsetOf(both))
        if due.exists(_.isInstanceOf[EqualTo])
      } yield (a.join(b, due), parts.filter(part => (part ne a) && (part ne b)), later)
      if (candidates.isEmpty) None
      else {
        val (joined, others, later) = candidates.minBy(_._1.estimate.rows)
        greedy(joined +: others, later)
      }
    }
}

object ReorderJoins {
  private val MaxInputs = 24

  /** A node inside a run of inner joins, with its condition. */
  private object Run {
    def unapply(plan: LogicalPlan): Option[Option[Expression]] = PartialFunction.condOpt(plan) {
      case Join(_, _, _: InnerLike, condition, JoinHint.NONE) => condition
      case Project(list, Run(_)) if list.forall(_.isInstanceOf[Attribute]) => None
    }
  }

  /** Some of the inputs, joined. The cost is the rows of all joins in it. */
  private final case class Part(plan: LogicalPlan, estimate: Estimate, cost: Double) {
    def join(other: Part, conditions: Seq[Expression]): Part = {
      val joined = estimate.join(other.estimate, conditions)
      val (left, right) =
        if (estimate.rows >= other.estimate.rows) (plan, other.plan) else (other.plan, plan)
      Part(
        Join(left, right, Inner, conditions.reduceOption(And(_, _)), JoinHint.NONE),
        joined,
        cost + other.cost + joined.rows)
    }
  }

  /** Other sources may not be asked for their size before their filters are pushed down. */
  private def isFiles(input: LogicalPlan) =
    input.collectLeaves().forall(_.isInstanceOf[LogicalRelation])

  /** Spark computes a projection late on the side that it streams, and that side may change. */
  private def computesSafely(input: LogicalPlan) = input match {
    case Project(list, _) => list.forall(cannotRaise)
    case _ => true
  }

  private def cannotRaise(expression: Expression): Boolean = !expression.exists {
    case _: Attribute | _: Literal | _: Alias | _: And | _: Or | _: Not | _: BinaryComparison =>
      false
    case _: In | _: InSet | _: IsNull | _: IsNotNull | _: Coalesce | _: CaseWhen | _: If => false
    case _: DateAdd | _: DateSub | _: Year | _: Substring | _: Upper | _: Lower => false
    case cast: Cast =>
      cast.evalMode == EvalMode.ANSI && !Cast.canUpCast(cast.child.dataType, cast.dataType)
    case arithmetic: BinaryArithmetic =>
      Shims.evalMode(arithmetic).contains(EvalMode.ANSI) || !arithmetic.dataType
        .isInstanceOf[NumericType]
    case _ => true
  }
}
