package dev.ferro.convert

import dev.ferro.exec.{FerroOperator, FerroPlan, FerroWrite, NativeSource, ToBatches}
import dev.ferro.rewrite.HashJoinStrategy
import dev.ferro.translate.{Expressions, PythonUdfs}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{
  AdaptiveSparkPlanExec,
  AQEShuffleReadExec,
  QueryStageExec
}
import org.apache.spark.sql.execution.command.{DataWritingCommandExec, ExecutedCommandExec}
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.datasources.v2.V2CommandExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeLike, Exchange, ReusedExchangeExec}
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.ferro.{FerroConf, FrameCache}
import org.apache.spark.sql.internal.SQLConf

/** Decides where each operator of a plan runs, and tags it with the verdict. */
final class Placement(conf: SQLConf) {
  import Placement._

  private val trial = FerroConf.isTrial(conf)
  private val kept = FerroConf.keptOnJvm(conf)

  def mark(plan: SparkPlan): Unit = {
    val everywhere =
      if (!trial && !FerroConf.isEnabled(conf))
        Some(s"Ferro is off. Set ${FerroConf.RuntimeKey}=native.")
      else Streaming.obstacleToAll(plan)
    mark(plan, everywhere, Above())
  }

  /** Returns the most native operators, one above another, that a task would run for the plan. */
  private def mark(plan: SparkPlan, everywhere: Option[String], above: Above): Int =
    if (isSettled(plan)) 0
    else {
      val held =
        if (Support.readsFileName(plan) && !restsOnNativeScan(plan)) {
          Some(
            "input_file_name() needs Spark's own scan below it. Select it straight from the scan.")
        } else if (above.limited && PythonUdfs.unapply(plan) && plan.supportsColumnar) {
          Some(
            "Under a limit, Python gets the batches of Spark's own scan. It follows without the limit.")
        } else above.pinned.filterNot(_ => plan.isInstanceOf[Exchange])
      val own = everywhere.orElse(held).orElse(obstacle(plan))
      val blocks = plan.isInstanceOf[Exchange] || plan.isInstanceOf[BlockingOperatorWithCodegen]
      val below = Above(
        held,
        limited = plan.isInstanceOf[LimitExec] || above.limited && !blocks,
        wantsBatches = own.isEmpty && (above.wantsBatches || !isCheap(plan)))
      val depth = plan.children.map(mark(_, everywhere, below)).foldLeft(0)(_ max _)
      val reason = own.orElse(surroundings(plan, depth, above))
      val onJvm = if (reason.isEmpty) Expressions.jvmNames(plan, kept) else Nil
      if (!onlyCommands(plan)) plan.setTagValue(Verdict.Tag, Verdict(reason, onJvm, trial))
      if (plan.isInstanceOf[Exchange]) 0 else depth + (if (reason.isEmpty) 1 else 0)
    }

  private def obstacle(plan: SparkPlan): Option[String] = names(plan)
    .find(kept)
    .map(name => s"${FerroConf.KeepOnJvmKey} lists $name. Take it off the list.")
    .orElse(Streaming.obstacle(plan))
    .orElse(Support.obstacle(plan))

  /** Whether only native projections and filters lead from a native scan of files to here. */
  private def restsOnNativeScan(plan: SparkPlan, depth: Int = 1): Boolean =
    depth < MaxDepth && obstacle(plan).isEmpty && (plan match {
      case _: ProjectExec | _: FilterExec => restsOnNativeScan(plan.children.head, depth + 1)
      case _ => plan.isInstanceOf[FileSourceScanExec]
    })

  private def isNative(plan: SparkPlan) =
    if (FrameCache.serves(plan)) true
    else if (isSettled(plan) && !trial) NativeSource.isNative(plan)
    else Verdict.of(NativeSource.unwrap(plan)).exists(_.isNative)

  private def surroundings(plan: SparkPlan, depth: Int, above: Above): Option[String] = plan match {
    case _ if depth >= MaxDepth && !plan.isInstanceOf[Exchange] =>
      Some(
        s"More than $MaxDepth operators in a row would run natively. Merge steps, or repartition between them.")
    case PythonUdfs() if above.limited =>
      Some(
        "A limit above it wants few rows, and a batch would call the function for more. It follows without the limit.")
    case _
        if isCheap(plan) && !plan.children.exists(child =>
          isNative(child) || above.wantsBatches && ToBatches.isColumnar(child)) =>
      Some(
        "Its input comes from Spark, and it does too little to pay for a conversion. It follows once its input is native.")
    case _: BroadcastHashJoinExec | _: BroadcastNestedLoopJoinExec
        if !plan.children.exists(side =>
          NativeSource.unwrap(side).isInstanceOf[BroadcastExchangeLike] && isNative(side)) =>
      Some("Its broadcast was made by Spark. It follows once that exchange is native.")
    case _: SortMergeJoinExec if !trial =>
      Some("It was planned while Ferro was off. Make the DataFrame again.")
    case _ => None
  }
}

object Placement {

  /** Keeps the engine's recursion well within a thread's stack. */
  private val MaxDepth = 80

  /**
   * What the operators above one, in its stage, mean for it.
   *
   * @param pinned
   *   a reason that holds it on Spark too
   */
  private final case class Above(
      pinned: Option[String] = None,
      limited: Boolean = false,
      wantsBatches: Boolean = false)

  private def isCheap(plan: SparkPlan) = plan match {
    case _: FilterExec | _: ProjectExec | _: UnionExec | _: CoalesceExec | _: LimitExec => true
    case _: SampleExec | _: TakeOrderedAndProjectExec | PythonUdfs() => true
    case _ => false
  }

  /** Whether a node has been placed before, or stands for a plan that is placed apart. */
  def isSettled(plan: SparkPlan): Boolean = plan match {
    case _: FerroPlan | _: FerroWrite | _: QueryStageExec | _: AQEShuffleReadExec |
        _: ReusedExchangeExec =>
      true
    case _: AdaptiveSparkPlanExec | _: WholeStageCodegenExec => true
    case _ => FrameCache.serves(plan)
  }

  /** Whether a node works on the catalog or the session, and not on rows. */
  private def onlyCommands(plan: SparkPlan) = plan match {
    case command: DataWritingCommandExec => command.child.isInstanceOf[WriteFilesExec]
    case _: ExecutedCommandExec | _: CommandResultExec => true
    case _ => plan.isInstanceOf[V2CommandExec] && plan.children.isEmpty
  }

  /** What a user may call an operator, in lower case. */
  private def names(plan: SparkPlan): Seq[String] = {
    val ferro = FerroOperator.name(plan)
    val swapped = plan.getTagValue(HashJoinStrategy.SmallerSide).map(_ => "SortMergeJoin")
    (Seq(plan.nodeName.trim, plan.getClass.getSimpleName, ferro, s"Ferro$ferro") ++ swapped)
      .map(FerroConf.folded)
  }
}
