package dev.ferro.bridge

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{LeafExecNode, SparkPlan}
import org.apache.spark.sql.types.DataType

/** One of Spark's operators, over rows that the engine hands it. */
final class JvmOperator private (
    rdd: RDD[InternalRow],
    inputFields: Int,
    outputTypes: Vector[DataType],
    batchSize: Int)
    extends Serializable {

  def apply(input: Input.Chunks): Input.Chunks =
    Input.rows(rows(input.chunks), outputTypes, batchSize)

  def rows(chunks: Iterator[Array[Byte]]): Iterator[InternalRow] =
    rdd.iterator(JvmOperator.Handed(RowChunks.decode(chunks, inputFields)), TaskContext.get())
}

object JvmOperator {

  /** `operator` makes Spark's node over a given child. It must work on each partition alone. */
  def apply(input: Seq[Attribute], batchSize: Int)(
      operator: SparkPlan => SparkPlan): JvmOperator = {
    val plan = operator(HandedRows(input))
    val rdd = plan.execute()
    // An RDD takes along only the parents that have been asked for, and no scheduler sees this one.
    def link(child: RDD[_]): Unit = child.dependencies.foreach(parent => link(parent.rdd))
    link(rdd)
    new JvmOperator(rdd, input.size, plan.output.map(_.dataType).toVector, batchSize)
  }

  /** A partition that brings its own rows. */
  private final case class Handed(rows: Iterator[InternalRow]) extends Partition {
    override def index: Int = 0
  }

  private final case class HandedRows(output: Seq[Attribute]) extends LeafExecNode {
    override protected def doExecute(): RDD[InternalRow] = new RDD[InternalRow](sparkContext, Nil) {
      override protected def getPartitions: Array[Partition] = Array.empty

      override def compute(split: Partition, task: TaskContext): Iterator[InternalRow] =
        split.asInstanceOf[Handed].rows
    }
  }
}
