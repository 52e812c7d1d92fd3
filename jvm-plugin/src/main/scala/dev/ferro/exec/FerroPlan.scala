package dev.ferro.exec

import dev.ferro.bridge.MetricSlot._
import dev.ferro.translate.{Exchanges, Relation, Stage}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.ferro.{NativeRows, Tasks}

/**
 * A node of Ferro's. To Spark each gives rows, so any operator can stand on any of them; between
 * two of them no row is made.
 */
trait FerroPlan extends SparkPlan {
  protected def metricsNamed(names: String*): Map[String, SQLMetric] = names.map { name =>
    name -> (name match {
      case Rows => SQLMetrics.createMetric(sparkContext, "number of output rows")
      case Time => SQLMetrics.createNanoTimingMetric(sparkContext, "time")
      case PeakMemory => SQLMetrics.createSizeMetric(sparkContext, "peak memory")
      case Spill => SQLMetrics.createSizeMetric(sparkContext, "spill size")
      case Bytes => SQLMetrics.createSizeMetric(sparkContext, "data size")
      case PrunedRowGroups => SQLMetrics.createMetric(sparkContext, "row groups skipped")
      case SplitsReadBySpark => SQLMetrics.createMetric(sparkContext, "splits read by Spark")
      case RowsDroppedEarly =>
        SQLMetrics.createMetric(sparkContext, "rows dropped by runtime filters")
      case JvmTime => SQLMetrics.createNanoTimingMetric(sparkContext, "time in JVM expressions")
      case _ => SQLMetrics.createMetric(sparkContext, "rows evaluated on the JVM")
    })
  }.toMap
}

/** A node that runs in one native plan with those around it. */
trait Fused extends FerroPlan {

  /** The result may leave out the columns that are not `needed`. */
  def relation(stage: Stage, needed: Option[AttributeSet]): Relation

  override protected def doExecute(): RDD[InternalRow] = new NativeRows(conf)(relation(_, None))

  /** Frames are smaller than rows, and quicker to make and to send. */
  override def executeCollect(): Array[InternalRow] = executeQuery {
    val frames =
      Tasks.labelled(sparkContext)(Tasks.collect(Exchanges.frames(relation(new Stage(conf), None))))
    val rows = Relation.locally(new Stage(conf), frames.toSeq, frames = true, output)(identity)
    rows.map(_.copy(): InternalRow).toArray
  }
}
