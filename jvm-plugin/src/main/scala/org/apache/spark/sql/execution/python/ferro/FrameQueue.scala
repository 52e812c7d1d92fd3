package org.apache.spark.sql.execution.python.ferro

import java.io.File

import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.python.HybridRowQueue
import org.apache.spark.util.Utils

/** Rows that wait for a Python worker, in Spark's queue, which spills. Two threads may share it. */
final class FrameQueue(fields: Int) {
  private val task = TaskContext.get()
  private val queue =
    HybridRowQueue(task.taskMemoryManager(), new File(Utils.getLocalDir(SparkEnv.get.conf)), fields)
  task.addTaskCompletionListener[Unit](_ => queue.close())

  def add(row: UnsafeRow): Unit = {
    val _ = queue.add(row)
  }

  def remove(): UnsafeRow = queue.remove()
}
