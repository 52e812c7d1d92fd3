package dev.ferro.exec

import dev.ferro.bridge.Input
import dev.ferro.bridge.MetricSlot._
import dev.ferro.translate.{Exchanges, Stage}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.logical.Statistics
import org.apache.spark.sql.catalyst.plans.physical.{
  Partitioning,
  RangePartitioning,
  SinglePartition
}
import org.apache.spark.sql.execution.{ExpandExec, ShufflePartitionSpec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec
import org.apache.spark.sql.execution.exchange.{ENSURE_REQUIREMENTS, ShuffleOrigin}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.ferro.{FrameShuffle, MapStage, NativeRows, Tasks}
import org.apache.spark.sql.internal.SQLConf

/** A shuffle of the engine's frames. Rows go to the partitions that Spark would send them to. */
final case class FerroExchange(
    override val outputPartitioning: Partitioning,
    child: SparkPlan,
    shuffleOrigin: ShuffleOrigin,
    advisoryPartitionSize: Option[Long])
    extends MapStage
    with FerroPlan {

  override lazy val metrics: Map[String, SQLMetric] =
    metricsNamed(Rows, Time, Bytes, Spill, JvmRows) ++ FrameShuffle.metrics(sparkContext)

  @transient protected lazy val shuffle: FrameShuffle = Tasks.labelled(sparkContext) {
    val stage = new Stage(conf)
    val index = PartialFunction.condOpt(outputPartitioning) {
      case keys: Expression if !keys.deterministic => stage.newInput()
    }
    val input = index.foldLeft(NativeSource(child, stage))(_.bind(_)(Input.PartitionIndex(_)))
    stage.within(index, metrics)(Exchanges.shuffle(input, partitioning, this, metrics))
  }

  /**
   * Adaptive execution would merge the ranges of a small sort into one, so it needs no job to
   * sample their bounds.
   */
  private def partitioning: Partitioning = {
    def bytes(plan: SparkPlan): Option[BigInt] = plan match {
      case stage: ShuffleQueryStageExec => stage.computeStats().map(_.sizeInBytes)
      case FerroOperator(_: ExpandExec, _) | _: ToBatches => None
      case _ if plan.children.size == 1 => bytes(plan.children.head)
      case _ => None
    }
    val small = conf.getConf(SQLConf.COALESCE_PARTITIONS_MIN_PARTITION_SIZE)
    outputPartitioning match {
      case _: RangePartitioning
          if shuffleOrigin == ENSURE_REQUIREMENTS && conf.coalesceShufflePartitionsEnabled && bytes(
            child).exists(_ <= small) =>
        SinglePartition
      case other => other
    }
  }

  override def getShuffleRDD(specs: Array[ShufflePartitionSpec]): RDD[InternalRow] = rowsOf(
    shuffle.read(specs))

  override protected def doExecute(): RDD[InternalRow] = rowsOf(shuffle.readAll())

  private def rowsOf(frames: RDD[Array[Byte]]) =
    new NativeRows(conf)(Exchanges.read(_, frames, output, metrics))

  override def runtimeStatistics: Statistics =
    Statistics(metrics(Bytes).value, Some(metrics(Rows).value))

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
