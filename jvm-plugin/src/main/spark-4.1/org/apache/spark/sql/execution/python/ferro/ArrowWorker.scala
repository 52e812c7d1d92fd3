package org.apache.spark.sql.execution.python.ferro

import java.io.DataOutputStream

import org.apache.arrow.vector.ipc.ArrowStreamWriter
import org.apache.spark.{JobArtifactSet, SparkEnv, TaskContext}
import org.apache.spark.api.python.{ChainedPythonFunctions, PythonEvalType, PythonWorker}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python._
import org.apache.spark.sql.execution.python.EvalPythonExec.ArgumentMetadata
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Spark 4.1's runners, fed with batches that are already encoded. */
final class ArrowWorker(call: PythonCall, plan: SparkPlan) extends Serializable {
  private val (zone, counters) = (plan.conf.sessionLocalTimeZone, plan.metrics)
  private val settings = ArrowPythonRunner.getPythonRunnerConfMap(plan.conf)
  private val artifacts = JobArtifactSet.getCurrentJobArtifactState.map(_.uuid)
  private val profiler = plan.conf.pythonUDFProfiler
  private val session = Option.when(plan.conf.pythonWorkerLoggingEnabled)(plan.session.sessionUUID)

  /** An empty piece precedes each group. */
  def apply(pieces: Iterator[Array[Byte]]): Iterator[ColumnarBatch] = {
    val grouped = call.kind == PythonCall.Grouped

    trait Fed extends BasicPythonArrowInput { self: RowInputArrowPythonRunner =>
      override protected def newWriter(
          env: SparkEnv,
          worker: PythonWorker,
          rows: Iterator[Iterator[InternalRow]],
          index: Int,
          task: TaskContext): Writer = new Writer(env, worker, rows, index, task) {
        override protected def writeCommand(out: DataOutputStream): Unit = {
          handleMetadataBeforeExec(out)
          writeUDF(out)
        }

        override def writeNextInputToStream(out: DataOutputStream): Boolean = {
          val piece = pieces.nextOption()
          if (Option(writer).isEmpty || piece.exists(_.isEmpty)) {
            Option(writer).foreach(_.end())
            if (grouped) out.writeInt(1)
            writer = new ArrowStreamWriter(root, null, out)
            writer.start()
          }
          piece.foreach { bytes =>
            out.write(bytes)
            counters("pythonDataSent") += bytes.length.toLong
          }
          if (piece.isEmpty) {
            Fed.this.close()
            if (grouped) out.writeInt(0)
          }
          piece.nonEmpty
        }
      }
    }

    val functions =
      call.chains.map(chain => (ChainedPythonFunctions(chain.map(_.func)), chain.last.resultId.id))
    val named = call.arguments.map(_.map(a => ArgumentMetadata(a._1, a._2)).toArray).toArray
    val runner: RowInputArrowPythonRunner =
      if (call.kind == PythonCall.Scalar)
        new ArrowPythonWithNamedArgumentRunner(
          functions,
          call.evalType,
          named,
          call.schema,
          zone,
          false,
          settings,
          counters,
          artifacts,
          session,
          profiler) with Fed
      else
        new ArrowPythonRunner(
          functions,
          call.evalType,
          named.map(_.map(_.offset)),
          call.schema,
          zone,
          false,
          settings,
          counters,
          artifacts,
          session,
          profiler) with Fed
    runner.compute(Iterator.empty, TaskContext.getPartitionId(), TaskContext.get()).tapEach(verify)
  }

  private def verify(batch: ColumnarBatch): Unit = {
    val actual = (0 until batch.numCols).map(batch.column(_).dataType)
    def mismatch(name: String) =
      throw QueryExecutionErrors.arrowDataTypeMismatchError(name, call.results, actual)
    call.kind match {
      case PythonCall.Scalar if !DataType.equalsIgnoreCompatibleCollation(call.results, actual) =>
        mismatch("pandas_udf()")
      case PythonCall.Mapping
          if SQLConf.get.pysparkArrowValidateSchema &&
            !DataType.equalsIgnoreCompatibleNullability(actual.head, call.results.head) =>
        mismatch(PythonEvalType.toString(call.evalType))
      case _ =>
    }
  }
}

object ArrowWorker {

  /** The most rows and bytes in a batch, in a group or not. */
  def limit(conf: SQLConf, grouped: Boolean): (Long, Long) =
    (conf.arrowMaxRecordsPerBatch.toLong, conf.arrowMaxBytesPerBatch)
}
