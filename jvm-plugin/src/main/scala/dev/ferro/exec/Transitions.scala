package dev.ferro.exec

import dev.ferro.bridge.MetricSlot.{Rows, Time}
import dev.ferro.translate.{Relation, Stage}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.ferro.Tasks

sealed trait Transition extends FerroPlan with UnaryExecNode {
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
}

/** Where Spark's rows become batches. */
final case class FerroFromRow(child: SparkPlan) extends Transition with Fused {
  override lazy val metrics: Map[String, SQLMetric] = metricsNamed(Rows, Time)

  override def relation(stage: Stage, needed: Option[AttributeSet]): Relation =
    Relation.ofRows(stage, child.execute(), output).countedIn(stage.slot(metrics))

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
