package org.apache.spark.sql.execution.python.ferro

import java.io.{DataOutputStream, OutputStream}

import org.apache.arrow.vector.VectorSchemaRoot
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider
import org.apache.arrow.vector.ipc.ArrowStreamWriter
import org.apache.spark.TaskContext
import org.apache.spark.api.python.BasePythonRunner
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.python.BasicPythonArrowInput
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Makes one of Spark 4's runners send batches that are already encoded. */
private trait Fed extends BasicPythonArrowInput {
  self: BasePythonRunner[Iterator[InternalRow], ColumnarBatch] =>

  private var pieces = Iterator.empty[Array[Byte]]
  private var (streamPerGroup, started) = (false, false)

  /** An empty piece precedes each group. */
  def feed(pieces: Iterator[Array[Byte]], streamPerGroup: Boolean): Iterator[ColumnarBatch] = {
    this.pieces = pieces
    this.streamPerGroup = streamPerGroup
    // Spark starts a stream unless it finds one, and a group's mark has to come first.
    writer = streamTo(OutputStream.nullOutputStream)
    compute(Iterator.empty, TaskContext.getPartitionId(), TaskContext.get())
  }

  private def streamTo(out: OutputStream) =
    new ArrowStreamWriter(root, new MapDictionaryProvider, out)

  override protected def writeNextBatchToArrowStream(
      root: VectorSchemaRoot,
      stream: ArrowStreamWriter,
      out: DataOutputStream,
      rows: Iterator[Iterator[InternalRow]]): Boolean = {
    val piece = pieces.nextOption()
    if (!started || streamPerGroup && piece.exists(_.isEmpty)) {
      started = true
      stream.end()
      if (streamPerGroup) out.writeInt(1)
      writer = streamTo(out)
      writer.start()
    }
    piece.foreach { bytes =>
      out.write(bytes)
      pythonMetrics("pythonDataSent") += bytes.length.toLong
    }
    if (piece.isEmpty) {
      close()
      if (streamPerGroup) out.writeInt(0)
    }
    piece.nonEmpty
  }
}
