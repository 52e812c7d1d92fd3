package dev.ferro.exec

import dev.ferro.bridge.FrameBuilder
import dev.ferro.bridge.MetricSlot.{Rows, Time}
import dev.ferro.translate.{Relation, Stage, Types}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{ColumnarToRowTransition, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.ferro.{FrameCache, NativeRows, Tasks}

sealed trait Transition extends FerroPlan with UnaryExecNode {
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
}

/** Where what one of Spark's nodes gives becomes batches. */
sealed trait ToBatches extends Transition with Fused {
  override lazy val metrics: Map[String, SQLMetric] = metricsNamed(Rows, Time)

  protected def read(stage: Stage): Relation = NativeRows.relation(child.execute(), stage, output)

  override def relation(stage: Stage, needed: Option[AttributeSet]): Relation =
    read(stage).countedIn(stage.slot(metrics))
}

object ToBatches {
  def apply(source: SparkPlan): ToBatches =
    if (FrameCache.serves(source)) FerroCacheScan(source)
    else if (isColumnar(source)) FerroFromColumns(source)
    else FerroFromRow(source)

  def isColumnar(source: SparkPlan): Boolean =
    source.children.isEmpty && source.supportsColumnar && source.output.forall(column =>
      Types.isKnown(column.dataType))
}

final case class FerroFromRow(child: SparkPlan) extends ToBatches {
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(newChild)
}

/** Takes a cached table's frames from behind Spark's scan of it. */
final case class FerroCacheScan(child: SparkPlan) extends ToBatches {
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(newChild)
}

/** Copies a columnar reader's batches. It is marked as a transition, so that Spark adds none. */
final case class FerroFromColumns(child: SparkPlan) extends ToBatches with ColumnarToRowTransition {
  override protected def read(stage: Stage): Relation = {
    val (fields, rows) = (child.schema, stage.batchSize)
    val frames = Tasks.map(child.executeColumnar()) { (_, batches) =>
      val builder = new FrameBuilder(fields)
      batches.flatMap(builder.frames(_, rows))
    }
    Relation.ofChunks(stage, frames, frames = true, output)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(newChild)
}

/** Where batches become Spark's rows. */
final case class FerroToRow(child: SparkPlan) extends Transition {
  override protected def doExecute(): RDD[InternalRow] = child.execute()

  override def executeCollect(): Array[InternalRow] = child.executeCollect()

  override def executeTake(n: Int): Array[InternalRow] =
    Tasks.labelled(sparkContext)(super.executeTake(n))

  override def executeTail(n: Int): Array[InternalRow] =
    Tasks.labelled(sparkContext)(super.executeTail(n))

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(newChild)
}
