package org.apache.spark.sql.ferro

import scala.reflect.{classTag, ClassTag}

import dev.ferro.translate.{PythonUdfs, Relation, Stage}
import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.internal.SQLConf

/**
 * Rows that the engine would make. The RDD passes through Spark's wrappers, and whoever can use
 * batches takes the relation in its place.
 */
final class NativeRows(@transient private val settings: SQLConf)(
    @transient private val relation: Stage => Relation)
    extends RDD[InternalRow](relation(new Stage(settings)).rows) {
  override protected def getPartitions: Array[Partition] = firstParent[InternalRow].partitions

  override def compute(split: Partition, task: TaskContext): Iterator[InternalRow] =
    firstParent[InternalRow].iterator(split, task)

  /** `toPandas` has no extension point, so it is known by its caller. */
  override private[spark] def mapPartitionsInternal[U: ClassTag](
      f: Iterator[InternalRow] => Iterator[U],
      preservesPartitioning: Boolean): RDD[U] = {
    val wantsArrow = classTag[U] == classTag[Array[Byte]] &&
      new Throwable().getStackTrace.take(3).exists(_.getMethodName == "toArrowBatchRdd")
    val batches =
      if (wantsArrow) PythonUdfs.arrowBatches(relation(new Stage(settings)), settings) else None
    batches.fold(super.mapPartitionsInternal(f, preservesPartitioning))(_.asInstanceOf[RDD[U]])
  }
}

object NativeRows {

  /** Any RDD's rows in a stage. */
  def relation(rows: RDD[InternalRow], stage: Stage, columns: Seq[Attribute]): Relation =
    rows match {
      case native: NativeRows => native.relation(stage).named(columns)
      case _ => Relation.ofRows(stage, rows, columns)
    }
}
