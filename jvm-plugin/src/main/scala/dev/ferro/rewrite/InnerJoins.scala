package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{Inner, InnerLike}
import org.apache.spark.sql.catalyst.plans.logical.{Join, JoinHint, LogicalPlan, Project}

/** Takes a run of inner joins apart, and puts one together. */
object InnerJoins extends PredicateHelper {
  val MaxInputs = 24

  /** A node inside a run, with its conditions. */
  def unapply(plan: LogicalPlan): Option[Seq[Expression]] = PartialFunction.condOpt(plan) {
    case Join(_, _, _: InnerLike, condition, JoinHint.NONE) =>
      condition.toSeq.flatMap(splitConjunctivePredicates)
    case Project(list, InnerJoins(_)) if list.forall(_.isInstanceOf[Attribute]) => Nil
  }

  /** The inputs, and all conditions. */
  def flatten(plan: LogicalPlan): (Seq[LogicalPlan], Seq[Expression]) = plan match {
    case InnerJoins(own) =>
      val (inputs, conditions) = plan.children.map(flatten).unzip
      (inputs.flatten, conditions.flatten ++ own)
    case input => (Seq(input), Nil)
  }

  /** Some of the inputs, joined. The cost is the rows of all joins in it. */
  final case class Part(plan: LogicalPlan, estimate: Estimate, cost: Double = 0) {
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

  /** `None` unless each has an estimate. */
  def parts(inputs: Seq[LogicalPlan]): Option[Seq[Part]] =
    Some(inputs.flatMap(input => Estimate.of(input).map(Part(input, _))))
      .filter(_.size == inputs.size)

  /**
   * Joins the two parts with the smallest result, among those that an equality connects, until one
   * is left.
   */
  @scala.annotation.tailrec
  def greedy(parts: Seq[Part], conditions: Seq[Expression]): Option[Part] =
    if (parts.size <= 1) parts.headOption.filter(_ => conditions.isEmpty)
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
