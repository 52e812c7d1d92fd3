package dev.ferro.convert

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildRight, BuildSide}
import org.apache.spark.sql.catalyst.plans.LeftExistence
import org.apache.spark.sql.catalyst.plans.logical.{Join, LogicalPlan}
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}
import org.apache.spark.sql.execution.adaptive.LogicalQueryStageStrategy
import org.apache.spark.sql.execution.joins.{ShuffledHashJoinExec, SortMergeJoinExec}
import org.apache.spark.sql.ferro.FerroConf

/**
 * Plans a hash join wherever Spark would sort and merge, if the join will run natively: Ferro's
 * table can spill, and Spark's cannot. This comes before Spark adds sorts and splits skewed
 * partitions, so all of that is done for the join that really runs.
 */
final class HashJoinStrategy(session: SparkSession) extends SparkStrategy {
  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case join: Join if FerroConf.isEnabled(session.sessionState.conf) && !join.isStreaming =>
      val planned = LogicalQueryStageStrategy(join)
      (if (planned.nonEmpty) planned else session.sessionState.planner.JoinSelection(join)).map {
        case merge: SortMergeJoinExec if Support.obstacle(merge).isEmpty && !Support.readsFileName(merge) =>
          val smaller = if (join.left.stats.sizeInBytes < join.right.stats.sizeInBytes) BuildLeft else BuildRight
          // Spark's node cannot describe a semi join that builds its left side, though Ferro can run one.
          val side = if (LeftExistence.unapply(join.joinType).isEmpty) smaller else BuildRight
          import merge._
          val hash = ShuffledHashJoinExec(leftKeys, rightKeys, joinType, side, condition, left, right)
          hash.setTagValue(HashJoinStrategy.SmallerSide, smaller)
          hash
        case other => other
      }
    case _ => Nil
  }
}

object HashJoinStrategy {

  /** On a join that may build either side, the one that is estimated to be smaller. */
  val SmallerSide: TreeNodeTag[BuildSide] = TreeNodeTag("ferro.smallerSide")
}
