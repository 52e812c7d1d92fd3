package dev.ferro.exec

import dev.ferro.bridge.MetricSlot
import dev.ferro.translate.{Stage, Writes}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.catalog.BucketSpec
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.{FileFormat, WriteFilesExec, WriteFilesSpec}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.ferro.FileCommits

/** Writes Parquet natively. Spark's command looks for a node of its own class, so this is one. */
final class FerroWrite(
    input: SparkPlan,
    format: FileFormat,
    partitions: Seq[Attribute],
    buckets: Option[BucketSpec],
    writeOptions: Map[String, String],
    fixedPartitions: Map[String, String])
    extends WriteFilesExec(input, format, partitions, buckets, writeOptions, fixedPartitions) {
  override def nodeName: String = "FerroWrite"

  override lazy val metrics: Map[String, SQLMetric] = Map(
    MetricSlot.Time -> SQLMetrics.createNanoTimingMetric(sparkContext, "time"))

  override protected def doExecuteWrite(spec: WriteFilesSpec): RDD[WriterCommitMessage] = {
    val stage = new Stage(conf)
    val pieces =
      Writes(NativeSource(child, stage), spec.description, conf).countedIn(stage.slot(metrics)).rows
    FileCommits(pieces, spec)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): WriteFilesExec =
    FerroWrite(this, newChild)
}

object FerroWrite {
  def apply(like: WriteFilesExec, child: SparkPlan): FerroWrite =
    new FerroWrite(
      child,
      like.fileFormat,
      like.partitionColumns,
      like.bucketSpec,
      like.options,
      like.staticPartitions)
}
