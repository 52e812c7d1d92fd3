package org.apache.spark.sql.execution.python.ferro

import java.io.DataOutputStream

import org.apache.arrow.vector.VectorSchemaRoot
import org.apache.arrow.vector.ipc.ArrowStreamWriter
import org.apache.spark.{JobArtifactSet, TaskContext}
import org.apache.spark.api.python.ChainedPythonFunctions
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python.ArrowPythonRunner
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Spark 3.5's runner, fed with batches that are already encoded. */
final class ArrowWorker(call: PythonCall, plan: SparkPlan) extends Serializable {
  private val (zone, metrics) = (plan.conf.sessionLocalTimeZone, plan.metrics)
  private val settings = ArrowPythonRunner.getPythonRunnerConfMap(plan.conf)
  private val artifacts = JobArtifactSet.getCurrentJobArtifactState.map(_.uuid)

  /** An empty piece precedes each group. */
  def apply(pieces: Iterator[Array[Byte]]): Iterator[ColumnarBatch] = {
    val functions = call.chains.map(chain => ChainedPythonFunctions(chain.map(_.func)))
    val offsets = call.arguments.map(_.map(_._1).toArray).toArray
    val runner =
      new ArrowPythonRunner(
        functions,
        call.evalType,
        offsets,
        call.schema,
        zone,
        false,
        settings,
        metrics,
        artifacts) {
        override protected def writeIteratorToArrowStream(
            root: VectorSchemaRoot,
            writer: ArrowStreamWriter,
            out: DataOutputStream,
            rows: Iterator[Iterator[InternalRow]]): Unit = pieces.foreach { piece =>
          out.write(piece)
          pythonMetrics("pythonDataSent") += piece.length.toLong
        }
      }
    runner.compute(Iterator.empty, TaskContext.getPartitionId(), TaskContext.get()).map { batch =>
      val actual = (0 until batch.numCols).map(batch.column(_).dataType)
      assert(
        call.kind != PythonCall.Scalar || actual == call.results,
        s"Invalid schema from pandas_udf: expected ${call.results.mkString(", ")}, got ${actual.mkString(", ")}"
      )
      batch
    }
  }
}

object ArrowWorker {

  /** The most rows and bytes in a batch. A group is one batch. */
  def limit(conf: SQLConf, grouped: Boolean): (Long, Long) =
    (if (grouped) 0L else conf.arrowMaxRecordsPerBatch.toLong, Long.MaxValue)
}
