package dev.ferro.rewrite

import dev.ferro.convert.Support
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{
  Ascending,
  AttributeSet,
  Expression,
  SortOrder,
  UnsafeRow
}
import org.apache.spark.sql.catalyst.optimizer.{
  BuildLeft,
  BuildRight,
  BuildSide,
  JoinSelectionHelper
}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.logical.{Join, JoinHint, LocalRelation, LogicalPlan}
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{ProjectExec, SortExec, SparkPlan, SparkStrategy}
import org.apache.spark.sql.execution.adaptive.{
  LogicalQueryStage,
  LogicalQueryStageStrategy,
  QueryStageExec
}
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.{
  BroadcastHashJoinExec,
  ShuffledHashJoinExec,
  SortMergeJoinExec
}
import org.apache.spark.sql.ferro.{FerroConf, NativeMemory}
import org.apache.spark.sql.internal.SQLConf

/**
 * Plans a hash join wherever Spark would sort and merge, if the join will run natively: Ferro's
 * table can spill, and Spark's cannot. This comes before Spark adds sorts and splits skewed
 * partitions, so all of that is done for the join that really runs.
 *
 * Where one side is far smaller, the larger is spared its shuffle, or most of it. A broadcast is
 * chosen only by a size that has been measured, or that holds even if no filter drops a row, so a
 * wrong estimate costs nothing but the order in which the two sides run.
 */
final class HashJoinStrategy(session: SparkSession) extends SparkStrategy with JoinSelectionHelper {
  import HashJoinStrategy._

  private def settings = session.sessionState.conf

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case join: Join if FerroConf.isEnabled(settings) && !join.children.forall(_.isStreaming) =>
      val planned = LogicalQueryStageStrategy(join)
      (if (planned.nonEmpty) planned else session.sessionState.planner.JoinSelection(join)).map {
        case merge: SortMergeJoinExec
            if Support.obstacle(merge).isEmpty && !Support.readsFileName(merge) =>
          replace(join, merge)
        case other => other
      }
    case _ => Nil
  }

  private def replace(join: Join, merge: SortMergeJoinExec): SparkPlan = {
    def side(plan: LogicalPlan, keys: Seq[Expression]) =
      if (FerroConf.rewritesPlans(settings) && !join.isStreaming)
        Estimate.of(plan).map(Side(plan, keys, _))
      else None
    val sides =
      for (left <- side(join.left, merge.leftKeys); right <- side(join.right, merge.rightKeys))
        yield (left, right)
    val leftIsSmaller = sides.fold(join.left.stats.sizeInBytes < join.right.stats.sizeInBytes)(s =>
      s._1.bytes < s._2.bytes)
    val smaller = if (leftIsSmaller) BuildLeft else BuildRight
    val lopsided = for {
      (small, large) <- sides.map(pair => if (leftIsSmaller) pair else pair.swap)
      limit <- broadcastLimit(large)
      if join.hint == JoinHint.NONE && join.deterministic && !large.isStage && !large.isBucketed
      // Spark starts the left side first, and drops the other with its errors if one is empty.
      if leftIsSmaller || small.isMeasured || !Seq(small, large)
        .map(_.plan)
        .exists(Harmless.mayRaise)
      plan <- spare(merge, smaller, small, large, limit)
    } yield plan
    import merge.{condition, joinType, left, leftKeys, right, rightKeys}
    lopsided.getOrElse(shuffled(leftKeys, rightKeys, joinType, smaller, condition, left, right))
  }

  private def spare(
      merge: SortMergeJoinExec,
      smaller: BuildSide,
      small: Side,
      large: Side,
      limit: Double) = {
    import merge.{condition, joinType, leftKeys, rightKeys}
    val (smallPlan, largePlan) =
      if (smaller == BuildLeft) (merge.left, merge.right) else (merge.right, merge.left)
    def arranged(join: (SparkPlan, SparkPlan) => SparkPlan)(small: SparkPlan, large: SparkPlan) =
      Some(if (smaller == BuildLeft) join(small, large) else join(large, small))
    val broadcastable =
      if (smaller == BuildLeft) canBuildBroadcastLeft(joinType)
      else canBuildBroadcastRight(joinType)
    val keyColumns = small.plan.output.filter(AttributeSet(small.keys).contains)
    val keyBytes = small.estimate.rows * small.estimate.width(keyColumns)
    // Rows of the larger side without a match may go early, unless the join gives them.
    val filterable = (joinType match {
      case _: InnerLike => true
      case RightOuter => smaller == BuildRight
      case other => other != FullOuter && smaller == BuildLeft
    }) && !large.plan.isInstanceOf[LogicalQueryStage] &&
      small.estimate.rows < large.estimate.domain(large.keys) / 3

    if (broadcastable && small.mostBytes <= limit) {
      arranged(BroadcastHashJoinExec(leftKeys, rightKeys, joinType, smaller, condition, _, _))(
        smallPlan,
        largePlan).map(Rewrites.noting("smaller side broadcast"))
    } else if (small.isMeasured) {
      if (!filterable || keyBytes > limit) None
      else {
        val keys = ProjectExec(keyColumns, smallPlan)
        val filtered =
          BroadcastHashJoinExec(large.keys, small.keys, LeftSemi, BuildRight, None, largePlan, keys)
        // A stage takes the place of its logical plan, and the keys stand for none in the query.
        keys.setLogicalLink(LocalRelation(keyColumns))
        Rewrites
          .noting("larger side filtered before its shuffle")(filtered)
          .setLogicalLink(large.plan)
        arranged(shuffled(leftKeys, rightKeys, joinType, smaller, condition, _, _))(
          smallPlan,
          filtered)
      }
    } else if (
      replans && (broadcastable && small.bytes <= Doubt * limit || filterable && keyBytes <= Doubt * limit)
    ) {
      val first =
        if (small.isStage) smallPlan
        else {
          val exchange = ShuffleExchangeExec(
            HashPartitioning(small.keys, settings.numShufflePartitions),
            smallPlan)
          exchange.setLogicalLink(small.plan)
          exchange
        }
      arranged(PendingJoin(leftKeys, rightKeys, joinType, smaller, condition, _, _))(
        first,
        largePlan).map(Rewrites.noting("smaller side measured first"))
    } else None
  }

  private def replans = settings.adaptiveExecutionEnabled &&
    settings
      .getConf(SQLConf.ADAPTIVE_CUSTOM_COST_EVALUATOR_CLASS)
      .contains(classOf[PendingJoinCosts].getName)

  /**
   * The most that is worth sending to every executor to spare this side a shuffle, and that driver
   * and executors can hold. `None` if the side is small, or the user has set a limit.
   */
  private def broadcastLimit(large: Side): Option[Double] = {
    val context = session.sparkContext
    val userLimits =
      Seq(SQLConf.AUTO_BROADCASTJOIN_THRESHOLD, SQLConf.ADAPTIVE_AUTO_BROADCASTJOIN_THRESHOLD)
    if (
      large.bytes < FerroConf.largeInputBytes(settings) || userLimits.exists(limit =>
        settings.contains(limit.key))
    )
      None
    else {
      val conf = context.getConf
      val driver = Runtime.getRuntime.maxMemory
      val executor =
        if (context.isLocal) driver else conf.getSizeAsMb("spark.executor.memory", "1g") << 20
      val results = Some(conf.getSizeAsBytes("spark.driver.maxResultSize", "1g"))
        .filter(_ > 0)
        .getOrElse(driver)
      // Executors that have been asked for may be there by the time that the join runs.
      val requested = conf.getInt("spark.executor.instances", 1)
      val executors = (context.statusTracker.getExecutorInfos.length - 1).max(requested)
      Some(
        (driver.min(executor) / 16)
          .min(results.min(NativeMemory.budget(conf)) / 4)
          .toDouble
          .min(large.bytes / (executors + 2)))
    }
  }
}

object HashJoinStrategy {

  /** On a join that may build either side, the one that is estimated to be smaller. */
  val SmallerSide: TreeNodeTag[BuildSide] = TreeNodeTag("ferro.smallerSide")

  /** A side is measured first even if its estimate passes the limit by this factor. */
  private val Doubt = 2

  private val UnmeasuredStrings = 16

  private final case class Side(plan: LogicalPlan, keys: Seq[Expression], estimate: Estimate) {
    private val stage = PartialFunction.condOpt(plan) {
      case LogicalQueryStage(_, stage: QueryStageExec) => stage
    }
    private val width = estimate.width(plan.output)

    def bytes: Double = estimate.rows * width

    /**
     * Footers hide the length of strings in a dictionary, so until measured they count for more.
     */
    def mostBytes: Double = {
      val known =
        isMeasured || plan.output.forall(column => UnsafeRow.isFixedLength(column.dataType))
      estimate.most * width * (if (known) 1 else UnmeasuredStrings)
    }

    def isStage: Boolean = stage.nonEmpty
    def isMeasured: Boolean = stage.exists(_.isMaterialized)

    def isBucketed: Boolean = plan.exists {
      case table: LogicalRelation =>
        PartialFunction.cond(table.relation) { case files: HadoopFsRelation =>
          files.bucketSpec.nonEmpty
        }
      case _ => false
    }
  }

  /** A join that runs on Spark after all sorts and merges again, so that it can spill. */
  def forSpark(plan: SparkPlan): SparkPlan = plan match {
    case join: ShuffledHashJoinExec if join.getTagValue(SmallerSide).nonEmpty =>
      import join._
      def sorted(order: Seq[SortOrder], child: SparkPlan) =
        if (SortOrder.orderingSatisfies(child.outputOrdering, order)) child
        else SortExec(order, global = false, child)
      def by(keys: Seq[Expression], child: SparkPlan) =
        sorted(keys.map(SortOrder(_, Ascending)), child)
      val merge = SortMergeJoinExec(
        leftKeys,
        rightKeys,
        joinType,
        condition,
        by(leftKeys, left),
        by(rightKeys, right),
        isSkewJoin)
      merge.copyTagsFrom(join)
      merge.unsetTagValue(Rewrites.Tag)
      sorted(outputOrdering, merge)
    case other => other
  }

  def shuffled(
      leftKeys: Seq[Expression],
      rightKeys: Seq[Expression],
      joinType: JoinType,
      smaller: BuildSide,
      condition: Option[Expression],
      left: SparkPlan,
      right: SparkPlan): ShuffledHashJoinExec = {
    // Spark's node cannot describe a semi join that builds its left side, though Ferro can run one.
    val side = if (LeftExistence.unapply(joinType).isEmpty) smaller else BuildRight
    val join = ShuffledHashJoinExec(leftKeys, rightKeys, joinType, side, condition, left, right)
    join.setTagValue(SmallerSide, smaller)
    Rewrites.noting("hash join in place of sort-merge")(join)
  }
}
