package org.apache.spark.sql.ferro

import dev.ferro.bridge.FrameBuilder
import dev.ferro.proto
import dev.ferro.translate.{Relation, Stage, Types}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference, Expression}
import org.apache.spark.sql.columnar.{CachedBatch, CachedBatchSerializer}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.TableCacheQueryStageExec
import org.apache.spark.sql.execution.columnar.{
  DefaultCachedBatch,
  DefaultCachedBatchSerializer,
  InMemoryTableScanExec
}
import org.apache.spark.sql.internal.{SQLConf, StaticSQLConf}
import org.apache.spark.sql.types.{BinaryType, IntegerType, LongType, StructType}
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.storage.StorageLevel

/**
 * Caches a table as the columns of frames, with the statistics by which Spark skips batches. A JVM
 * keeps its first serializer, so this one also writes and reads Spark's format.
 */
final class FrameCache extends CachedBatchSerializer {
  import FrameCache._

  private val spark = new DefaultCachedBatchSerializer

  override def convertInternalRowToCachedBatch(
      input: RDD[InternalRow],
      schema: Seq[Attribute],
      level: StorageLevel,
      conf: SQLConf): RDD[CachedBatch] =
    if (FerroConf.isEnabled(conf) && isChosen(conf) && fits(schema))
      encode(NativeRows.relation(input, new Stage(conf), schema), conf).setName(OwnFormat)
    else spark.convertInternalRowToCachedBatch(input, schema, level, conf).setName(SparkFormat)

  override def convertCachedBatchToInternalRow(
      input: RDD[CachedBatch],
      cached: Seq[Attribute],
      selected: Seq[Attribute],
      conf: SQLConf): RDD[InternalRow] =
    if (!holdsFrames(input)) spark.convertCachedBatchToInternalRow(input, cached, selected, conf)
    else {
      val columns = selected.map(column => cached.indexWhere(_.exprId == column.exprId)).toVector
      val frames = Tasks.map(input)((_, batches) =>
        batches.collect { case batch: DefaultCachedBatch =>
          FrameBuilder.concat(FrameBuilder.empty(batch.numRows) +: columns.map(batch.buffers))
        })
      new NativeRows(conf)(Relation.ofChunks(_, frames, frames = true, selected))
    }

  override def buildFilter(
      predicates: Seq[Expression],
      cached: Seq[Attribute]): (Int, Iterator[CachedBatch]) => Iterator[CachedBatch] =
    spark.buildFilter(predicates, cached)

  override def supportsColumnarInput(schema: Seq[Attribute]): Boolean = false

  override def supportsColumnarOutput(schema: StructType): Boolean = false

  override def convertColumnarBatchToCachedBatch(
      input: RDD[ColumnarBatch],
      schema: Seq[Attribute],
      level: StorageLevel,
      conf: SQLConf): RDD[CachedBatch] = throw new UnsupportedOperationException

  override def convertCachedBatchToColumnarBatch(
      input: RDD[CachedBatch],
      cached: Seq[Attribute],
      selected: Seq[Attribute],
      conf: SQLConf): RDD[ColumnarBatch] = throw new UnsupportedOperationException
}

object FrameCache {
  private val OwnFormat = "Ferro's cached batches"
  private val SparkFormat = "Spark's cached batches"

  /** Whether the plan scans a table that is cached as frames, unless Ferro was off at the time. */
  def serves(plan: SparkPlan): Boolean = plan match {
    case stage: TableCacheQueryStageExec => serves(stage.plan)
    case InMemoryTableScanExec(_, _, table) =>
      table.cacheBuilder.serializer.isInstanceOf[FrameCache] && fits(table.output)
    case _ => false
  }

  private def isChosen(conf: SQLConf) =
    conf.getConf(StaticSQLConf.SPARK_CACHE_SERIALIZER) == classOf[FrameCache].getName

  private def fits(columns: Seq[Attribute]) = columns.forall(c => Types.isKnown(c.dataType))

  @scala.annotation.tailrec
  private def holdsFrames(batches: RDD[_]): Boolean = batches.name match {
    case OwnFormat => true
    case SparkFormat => false
    case _ => holdsFrames(batches.dependencies.head.rdd)
  }

  private def encode(input: Relation, conf: SQLConf): RDD[CachedBatch] = {
    val types = input.output.map(_.dataType).toVector
    val statistics = types.flatMap(own => Seq(own, own, IntegerType, IntegerType, LongType))
    val all = (IntegerType +: statistics) ++ types.map(_ => BinaryType)
    val options =
      proto.Cache.newBuilder.setRows(conf.columnBatchSize).setCompress(conf.useCompression)
    val rows = input.extend(all.map(AttributeReference("cached", _)()))(_.setCache(options)).rows
    Tasks.map(rows)((_, batches) =>
      batches.map { row =>
        val known =
          statistics.indices.map(n => InternalRow.copyValue(row.get(1 + n, statistics(n))))
        val columns = Array.tabulate(types.size)(n => row.getBinary(1 + statistics.size + n))
        DefaultCachedBatch(row.getInt(0), columns, InternalRow.fromSeq(known))
      })
  }
}
