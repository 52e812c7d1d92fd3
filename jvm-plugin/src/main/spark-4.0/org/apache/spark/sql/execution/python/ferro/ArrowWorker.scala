package org.apache.spark.sql.execution.python.ferro

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Calls Python with batches that are already encoded, and checks its results as Spark does. */
final class ArrowWorker(call: PythonCall, plan: SparkPlan) extends Serializable {
  private val runners = new Runners(call, plan)

  def apply(pieces: Iterator[Array[Byte]]): Iterator[ColumnarBatch] =
    runners.make().feed(pieces, streamPerGroup = false).tapEach { batch =>
      val actual = (0 until batch.numCols).map(batch.column(_).dataType)
      assert(
        call.kind != PythonCall.Scalar || DataType
          .equalsIgnoreCompatibleCollation(call.results, actual),
        s"Invalid schema from pandas_udf: expected ${call.results.mkString(", ")}, got ${actual.mkString(", ")}"
      )
    }
}

object ArrowWorker {

  /** The most rows and bytes in a batch. A group is one batch. */
  def limit(conf: SQLConf, grouped: Boolean): (Long, Long) =
    if (grouped) (0L, Long.MaxValue)
    else (conf.arrowMaxRecordsPerBatch.toLong, conf.arrowMaxBytesPerBatch)
}
