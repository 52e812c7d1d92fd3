package org.apache.spark.sql.ferro

import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.execution.SampleExec
import org.apache.spark.sql.execution.datasources.v2.DataSourceRDDPartition

/** What Spark 4.2 changes, as it is before. */
trait Changed42 {
  def seed(sample: SampleExec): Long = sample.seed

  def groups(partition: DataSourceRDDPartition): Seq[InputPartition] = partition.inputPartitions

  def partitionOf(group: InputPartition): DataSourceRDDPartition =
    new DataSourceRDDPartition(0, Seq(group))
}
