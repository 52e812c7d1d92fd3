package dev.ferro.convert

import dev.ferro.bridge.FerroException
import dev.ferro.exec._
import dev.ferro.rewrite.{Harmless, HashJoinStrategy, PendingJoin}
import dev.ferro.translate.{Expressions, Scans}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{And, Expression, PredicateHelper}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.{TreeNodeTag, TreePattern}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.SortAggregateExec
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.exchange.{
  BroadcastExchangeExec,
  Exchange,
  ShuffleExchangeExec
}
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec
import org.apache.spark.sql.execution.window.{Partial, WindowGroupLimitExec}
import org.apache.spark.sql.ferro.{FerroConf, Tasks}

/**
 * Replaces each operator that `Placement` puts in the engine, once Spark has finished planning:
 * under adaptive execution, a stage at a time.
 */
final class ConvertToFerro(session: SparkSession) extends Rule[SparkPlan] with PredicateHelper {
  import ConvertToFerro._

  private def settings = session.sessionState.conf

  override def apply(planned: SparkPlan): SparkPlan =
    place(planned.transformUp { case join: PendingJoin => join.resolve }) match {
      // A stage's root has to stay an exchange.
      case exchange: Exchange => exchange
      case converted => asRows(converted)
    }

  private def place(plan: SparkPlan): SparkPlan = {
    new Placement(settings).mark(plan)
    convert(plan)
  }

  private def convert(plan: SparkPlan): SparkPlan =
    if (Placement.isSettled(plan)) plan
    else {
      val children = plan.children.map(convert)
      val verdict = Verdict.of(plan).filter(_ => FerroConf.isEnabled(settings))
      verdict.foreach(enforce(plan, _))
      val node = withPruningBroadcasts(plan)
      if (verdict.exists(_.isNative)) replace(node, children)
      else HashJoinStrategy.forSpark(node.withNewChildren(children.map(asRows)))
    }

  private def enforce(plan: SparkPlan, verdict: Verdict): Unit = if (
    FerroConf.failsOnFallback(settings)
  ) {
    val expressions =
      verdict.jvmExpressions.headOption.map(_ => Expressions.reason(verdict.jvmExpressions))
    verdict.reason.orElse(expressions).foreach { reason =>
      val shown = Tasks.redacted(settings, s"${plan.nodeName.trim} would not run natively. $reason")
      throw new FerroException(s"${FerroConf.FailOnFallbackKey} is set, and $shown")
    }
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
      case write: WriteFilesExec => FerroWrite(write, children.head)
      case limit: LocalLimitExec => localLimit(limit.limit, children.head)
      case filter: FilterExec =>
        FerroOperator.of(filter.withNewChildren(children.map(prefiltered(filter.condition))))
      case aggregate: SortAggregateExec =>
        FerroOperator.of(aggregate.withNewChildren(children.map(unsorted)))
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
  private def unordered(plan: SparkPlan): SparkPlan = plan match {
    case FerroOperator(limit: WindowGroupLimitExec, _) if limit.mode == Partial =>
      plan.mapChildren(unsorted)
    case _ => if (plan.getTagValue(RestoresOrder).isEmpty) plan else plan.children.head
  }

  /** Only a sort that Spark added for the operator above it has no logical plan of its own. */
  private def unsorted(plan: SparkPlan): SparkPlan = plan match {
    case FerroOperator(sort: SortExec, _) if !sort.logicalLink.exists(_.nodeName == "Sort") =>
      sort.child
    case _ => plan
  }

  /** Goes below a projection, so that a UDF is not called for a whole batch to show a few rows. */
  private def localLimit(limit: Int, child: SparkPlan): SparkPlan = child match {
    case FerroOperator(project: ProjectExec, _) =>
      child.withNewChildren(Seq(localLimit(limit, project.child)))
    case _ => FerroOperator.of(LocalLimitExec(limit, child))
  }

  /** Spark builds `_metadata` between a scan and its filter, which the scan needs to skip pages. */
  private def prefiltered(condition: Expression)(child: SparkPlan): SparkPlan = child match {
    case FerroOperator(ProjectExec(list, scan @ FerroOperator(Scans(), _)), _)
        if Harmless(condition) && list.forall(_.deterministic) =>
      splitConjunctivePredicates(condition)
        .filter(_.references.subsetOf(scan.outputSet))
        .reduceOption(And(_, _))
        .fold(child)(early => child.withNewChildren(Seq(FerroOperator.of(FilterExec(early, scan)))))
    case _ => child
  }

  /** Without adaptive execution, partition pruning has a broadcast of its own, to be reused. */
  private def withPruningBroadcasts(plan: SparkPlan): SparkPlan =
    plan.transformExpressionsWithPruning(_.containsPattern(TreePattern.IN_SUBQUERY_EXEC)) {
      case in: InSubqueryExec if in.plan.isInstanceOf[SubqueryBroadcastExec] =>
        in.withNewPlan(in.plan.mapChildren(place).asInstanceOf[BaseSubqueryExec])
    }

  private def asNative(plan: SparkPlan): SparkPlan = plan match {
    case FerroToRow(child) => child
    case _ => if (NativeSource.isNative(plan)) plan else ToBatches(plan)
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

  private val RestoresOrder = TreeNodeTag[Unit]("ferro.restoresOrder")
}
