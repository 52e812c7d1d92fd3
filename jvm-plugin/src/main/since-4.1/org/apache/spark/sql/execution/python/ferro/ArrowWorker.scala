package org.apache.spark.sql.execution.python.ferro

import org.apache.spark.api.python.PythonEvalType
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Calls Python with batches that are already encoded, and checks its results as Spark does. */
final class ArrowWorker(call: PythonCall, plan: SparkPlan) extends Serializable {
  private val runners = new Runners(call, plan)

  def apply(pieces: Iterator[Array[Byte]]): Iterator[ColumnarBatch] =
    runners.make().feed(pieces, streamPerGroup = call.kind == PythonCall.Grouped).tapEach(verify)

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
