package dev.ferro.translate

import dev.ferro.proto
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.ferro.Tasks
import org.apache.spark.sql.types.LongType

/** Samples the keys of a range partitioning, in a job of its own. */
object RangeBounds {

  /** Up to `partitions - 1` distinct keys that divide a weighted sample evenly. */
  def apply(
      keys: Relation,
      order: Seq[SortOrder],
      partitions: Int,
      node: SparkPlan): Seq[UnsafeRow] = {
    val columns = keys.output.map(_.newInstance())
    val weighted = columns :+ AttributeReference("weight", LongType)()
    val total = (node.conf.rangeExchangeSampleSizePerPartition.toLong * partitions).min(1000000L)
    val size =
      proto.Sample.newBuilder.setSize((total / keys.inputs.get.getNumPartitions.max(1) + 1).toInt)
    val sample = Tasks.collect(Exchanges.frames(keys.extend(weighted)(_.setSample(size)))).toSeq
    val sorted = Relation.locally(new Stage(node.conf), sample, frames = true, weighted) {
      _.sort(order.zip(columns).map { case (key, column) =>
        key.copy(column, sameOrderExpressions = Nil)
      })
    }
    val rows = sorted.map(_.copy()).toVector
    val step = rows.map(_.getLong(columns.size)).sum.toDouble / partitions
    val ordering = InterpretedOrdering.forSchema(columns.map(_.dataType))
    val withoutWeight = InterpretedUnsafeProjection.createProjection(
      BindReferences.bindReferences(columns: Seq[Expression], weighted))
    var passed = 0L
    rows.foldLeft(Vector.empty[UnsafeRow]) { (bounds, row) =>
      passed += row.getLong(columns.size)
      val due = bounds.size < partitions - 1 && passed >= step * (bounds.size + 1)
      if (due && bounds.lastOption.forall(ordering.compare(_, row) != 0))
        bounds :+ withoutWeight(row).copy()
      else bounds
    }
  }
}
