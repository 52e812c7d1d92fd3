package dev.ferro.convert

import dev.ferro.exec._
import dev.ferro.rewrite.{HashJoinStrategy, PendingJoin}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.{TreeNodeTag, TreePattern}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{
  AdaptiveSparkPlanExec,
  AQEShuffleReadExec,
  QueryStageExec
}
import org.apache.spark.sql.execution.aggregate.SortAggregateExec
import org.apache.spark.sql.execution.exchange.{
  BroadcastExchangeExec,
  Exchange,
  ReusedExchangeExec,
  ShuffleExchangeExec
}
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.ferro.FerroConf

/**
 * Replaces each operator that can run natively, once Spark has finished planning: under adaptive
 * execution, a stage at a time. Any other operator is tagged with the reason.
 */
final class ConvertToFerro(session: SparkSession) extends Rule[SparkPlan] {
  import ConvertToFerro._

  override def apply(planned: SparkPlan): SparkPlan = {
    val plan = planned.transformUp { case join: PendingJoin => join.resolve }
    if (!FerroConf.isEnabled(session.sessionState.conf) || plan.exists(isStreaming)) {
      plan.transformUp { case join => HashJoinStrategy.forSpark(join) }
    } else {
      convert(plan, pinned = None) match {
        // A stage's root has to stay an exchange.
        case exchange: Exchange => exchange
        case converted => asRows(converted)
      }
    }
  }

  private def isStreaming(plan: SparkPlan) =
    plan.children.isEmpty && plan.logicalLink.exists(_.isStreaming)

  /** `pinned` is a reason to stay on Spark that comes from an operator above. */
  private def convert(plan: SparkPlan, pinned: Option[String]): SparkPlan = plan match {
    case _: FerroPlan | _: QueryStageExec | _: AQEShuffleReadExec | _: ReusedExchangeExec => plan
    case _: AdaptiveSparkPlanExec | _: WholeStageCodegenExec => plan
    case _ =>
      val reason =
        if (Support.readsFileName(plan)) Some("input_file_name() and its kin need Spark's own scan")
        else pinned.filterNot(_ => plan.isInstanceOf[Exchange])
      val children = plan.children.map(convert(_, reason))
      val node = withPruningBroadcasts(plan)
      reason.orElse(Support.obstacle(node)).orElse(surroundings(node, children)) match {
        case None => replace(node, children)
        case Some(why) =>
          val kept = node.withNewChildren(children.map(asRows))
          kept.setTagValue(FallbackReason, why)
          HashJoinStrategy.forSpark(kept)
      }
  }

  private def surroundings(plan: SparkPlan, children: Seq[SparkPlan]): Option[String] = plan match {
    case _
        if children.exists(depth(_) >= MaxDepth) && Seq(
          classOf[Exchange],
          classOf[ShuffledHashJoinExec]).forall(!_.isInstance(plan)) =>
      Some(s"more than $MaxDepth operators in a row would run natively")
    case _: FilterExec | _: ProjectExec | _: UnionExec | _: CoalesceExec | _: LimitExec |
        _: TakeOrderedAndProjectExec if !children.exists(NativeSource.isNative) =>
      Some("its input comes from Spark, and it does too little to pay for a conversion")
    case _: BroadcastHashJoinExec | _: BroadcastNestedLoopJoinExec
        if children.forall(NativeSource.broadcast(_).isEmpty) =>
      Some("its broadcast was made by Spark")
    case _: SortMergeJoinExec => Some("it was planned while Ferro was off")
    case _ => None
  }

  /** The most native operators, one above another, that a task would run for a plan. */
  private def depth(plan: SparkPlan): Int = plan match {
    case _: Exchange => 0
    case _ =>
      (if (plan.isInstanceOf[FerroOperator]) 1 else 0) + plan.children
        .map(depth)
        .foldLeft(0)(_ max _)
  }

  private def replace(plan: SparkPlan, converted: Seq[SparkPlan]): SparkPlan = {
    val children = converted.map(asNative)
    val replacement = plan match {
      case shuffle: ShuffleExchangeExec =>
        FerroExchange(
          shuffle.outputPartitioning,
          unordered(children.head),
          shuffle.shuffleOrigin,
          shuffle.advisoryPartitionSize)
      case broadcast: BroadcastExchangeExec =>
        FerroBroadcastExchange(broadcast.mode, unordered(children.head))
      case limit: CollectLimitExec if limit.limit >= 0 =>
        FerroOperator.of(limit.withNewChildren(Seq(localLimit(limit.limit, children.head))))
      case limit: LocalLimitExec => localLimit(limit.limit, children.head)
      case aggregate: SortAggregateExec =>
        val input = children.head match {
          // Only the sort that Spark added for this aggregate has no logical plan of its own.
          case FerroOperator(sort: SortExec, _) if !sort.logicalLink.exists(_.nodeName == "Sort") =>
            sort.child
          case other => other
        }
        FerroOperator.of(aggregate.withNewChildren(Seq(input)))
      case _ => FerroOperator.of(plan.withNewChildren(children))
    }
    replacement.copyTagsFrom(plan)
    plan match {
      // Spark has planned on this order, and may have dropped a sort because of it.
      case _: SortAggregateExec | _: ShuffledHashJoinExec if plan.outputOrdering.nonEmpty =>
        val sort = FerroOperator.of(SortExec(plan.outputOrdering, global = false, replacement))
        sort.setTagValue(RestoresOrder, ())
        sort
      case _ => replacement
    }
  }

  /** An exchange does not promise its input's order, so that need not be restored. */
  private def unordered(plan: SparkPlan) =
    if (plan.getTagValue(RestoresOrder).isEmpty) plan else plan.children.head

  /** Goes below a projection, so that a UDF is not called for a whole batch to show a few rows. */
  private def localLimit(limit: Int, child: SparkPlan): SparkPlan = child match {
    case FerroOperator(project: ProjectExec, _) =>
      child.withNewChildren(Seq(localLimit(limit, project.child)))
    case _ => FerroOperator.of(LocalLimitExec(limit, child))
  }

  /** Without adaptive execution, partition pruning has a broadcast of its own, to be reused. */
  private def withPruningBroadcasts(plan: SparkPlan): SparkPlan =
    plan.transformExpressionsWithPruning(_.containsPattern(TreePattern.IN_SUBQUERY_EXEC)) {
      case in: InSubqueryExec if in.plan.isInstanceOf[SubqueryBroadcastExec] =>
        in.withNewPlan(in.plan.mapChildren(convert(_, None)).asInstanceOf[BaseSubqueryExec])
    }

  private def asNative(plan: SparkPlan): SparkPlan = plan match {
    case FerroToRow(child) => child
    case _ => if (NativeSource.isNative(plan)) plan else FerroFromRow(plan)
  }

  /** A broadcast has no transition: it serves both engines. */
  private def asRows(plan: SparkPlan): SparkPlan = plan match {
    case FerroOperator(local @ LocalTable(), _) => local
    case _ =>
      if (NativeSource.isNative(plan) && NativeSource.broadcast(plan).isEmpty) FerroToRow(plan)
      else plan
  }
}

object ConvertToFerro {

  /** On an operator that stays on Spark, why it does. */
  val FallbackReason: TreeNodeTag[String] = TreeNodeTag("ferro.fallbackReason")

  /** Keeps the engine's recursion well within a thread's stack. */
  private val MaxDepth = 80

  private val RestoresOrder = TreeNodeTag[Unit]("ferro.restoresOrder")
}
