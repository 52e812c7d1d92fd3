package org.apache.spark.sql.ferro

import org.apache.spark.TaskContext
import org.apache.spark.memory.MemoryConsumer

/**
 * An execution's share of Spark's execution memory: off-heap where that is enabled, else on-heap.
 * An operator that is refused spills itself.
 */
final class NativeMemory(task: TaskContext, limit: Long) {
  private val manager = task.taskMemoryManager()

  private val consumer =
    new MemoryConsumer(manager, manager.pageSizeBytes(), manager.getTungstenMemoryMode) {
      override def spill(size: Long, trigger: MemoryConsumer): Long = 0
    }

  def reserve(bytes: Long): Boolean = bytes <= limit - consumer.getUsed && {
    val granted = consumer.acquireMemory(bytes)
    if (granted < bytes) release(granted)
    granted == bytes
  }

  def release(bytes: Long): Unit = if (bytes > 0) consumer.freeMemory(bytes)

  def close(): Unit = release(consumer.getUsed)
}
