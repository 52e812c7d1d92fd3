package dev.ferro.bridge

import dev.ferro.bridge.Input.Bindings
import org.apache.spark.TaskContext
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.metric.SQLMetric

/** A serialised Substrait plan, with what its tasks share. */
final class NativePlan(
    val id: Long,
    val bytes: Array[Byte],
    val expressions: Array[JvmExpression],
    val operators: Array[JvmOperator],
    val broadcasts: Map[Int, Broadcast[Array[Array[Byte]]]],
    val slots: Array[MetricSlot],
    val memoryLimit: Long,
    val besideSpark: Boolean)
    extends Serializable {

  /** Chunks of output, each with its partition. Outside a task, they must be read to the end. */
  def run(inputs: Bindings): Iterator[(Int, Array[Byte])] =
    new Execution(this, inputs, Option(TaskContext.get()))

  def chunks(inputs: Bindings): Iterator[Array[Byte]] = run(inputs).map(_._2)

  def rows(inputs: Bindings, fields: Int): Iterator[UnsafeRow] =
    RowChunks.decode(chunks(inputs), fields)
}

/** Where the engine's counts for one plan node go. */
final case class MetricSlot(metrics: Map[String, SQLMetric], role: MetricSlot.Role)

object MetricSlot {
  sealed trait Role
  case object Operator extends Role
  case object Scan extends Role
  case object ShuffleWrite extends Role
  case object ShuffleRead extends Role

  val Rows = "numOutputRows"
  val Time = "time"
  val PeakMemory = "peakMemory"
  val Spill = "spillSize"
  val Bytes = "dataSize"
  val PrunedRowGroups = "prunedRowGroups"
  val SplitsReadBySpark = "splitsReadBySpark"
  val RowsDroppedEarly = "rowsDroppedEarly"

  /** In the order of the engine's `Metric`. */
  val Native: Seq[String] =
    Seq(Rows, Time, PeakMemory, Spill, Bytes, PrunedRowGroups, SplitsReadBySpark, RowsDroppedEarly)

  /** Counted on the JVM's side. */
  val JvmRows = "jvmRows"
  val JvmTime = "jvmTime"
  val RecordsRead = "recordsRead"
  val RecordsWritten = "shuffleRecordsWritten"
}
