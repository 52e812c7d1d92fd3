package dev.ferro.exec

import dev.ferro.bridge.Input
import dev.ferro.bridge.MetricSlot._
import dev.ferro.translate.{Exchanges, Relation, Stage}
import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.logical.Statistics
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{ShufflePartitionSpec, SparkPlan}
import org.apache.spark.sql.execution.exchange.ShuffleOrigin
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.ferro.{FrameShuffle, MapStage}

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

  @transient protected lazy val shuffle: FrameShuffle = {
    val stage = new Stage(conf)
    val index = PartialFunction.condOpt(outputPartitioning) {
      case keys: Expression if !keys.deterministic => stage.newInput()
    }
    val input = index.foldLeft(NativeSource(child, stage))(_.bind(_)(Input.PartitionIndex(_)))
    stage.within(index, metrics.get(JvmRows))(
      Exchanges.shuffle(input, outputPartitioning, this, metrics))
  }

  override def getShuffleRDD(specs: Array[ShufflePartitionSpec]): RDD[InternalRow] = rowsOf(
    shuffle.read(specs))

  override protected def doExecute(): RDD[InternalRow] = rowsOf(shuffle.readAll())

  private def rowsOf(frames: RDD[Array[Byte]]) =
    new ShuffledRows(frames, Relation.ofChunks(new Stage(conf), frames, frames = true, output).rows)

  override def runtimeStatistics: Statistics =
    Statistics(metrics(Bytes).value, Some(metrics(Rows).value))

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

/** A shuffle's rows. It passes through Spark's wrappers, and Ferro's operators take its frames. */
final class ShuffledRows(@transient val frames: RDD[Array[Byte]], rows: RDD[InternalRow])
    extends RDD[InternalRow](rows) {
  override protected def getPartitions: Array[Partition] = firstParent[InternalRow].partitions

  override def compute(split: Partition, task: TaskContext): Iterator[InternalRow] =
    firstParent[InternalRow].iterator(split, task)
}
