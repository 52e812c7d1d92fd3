package org.apache.spark.sql.ferro

import java.lang.management.ManagementFactory
import java.util.concurrent.atomic.AtomicLong

import org.apache.spark.{SparkConf, SparkEnv, TaskContext}
import org.apache.spark.internal.config._
import org.apache.spark.memory.MemoryConsumer
import org.apache.spark.util.Utils

/**
 * An execution's share of Spark's execution memory: off-heap where that is enabled, else on-heap.
 * An operator that is refused spills itself.
 *
 * @param besideSpark
 *   whether Spark's operators run in the task too. They cannot make the engine spill, so it leaves
 *   them the few pages with which they can work by spilling themselves.
 */
final class NativeMemory(task: TaskContext, limit: Long, besideSpark: Boolean) {
  private def headroom = if (besideSpark) 3 * manager.pageSizeBytes() else 0
  private val manager = task.taskMemoryManager()
  private val budget = NativeMemory.budget(SparkEnv.get.conf)

  private val consumer =
    new MemoryConsumer(manager, manager.pageSizeBytes(), manager.getTungstenMemoryMode) {
      override def spill(size: Long, trigger: MemoryConsumer): Long = 0
    }

  def reserve(bytes: Long): Boolean = bytes <= limit - consumer.getUsed && {
    var granted = 0L
    try
      if (NativeMemory.held.addAndGet(bytes) <= budget)
        granted = consumer.acquireMemory(bytes + headroom)
    finally NativeMemory.held.addAndGet(granted - bytes)
    val enough = granted == bytes + headroom
    release(if (enough) headroom else granted)
    enough
  }

  def release(bytes: Long): Unit = if (bytes > 0) {
    consumer.freeMemory(bytes)
    NativeMemory.held.addAndGet(-bytes)
  }

  def close(): Unit = release(consumer.getUsed)
}

object NativeMemory {

  /** What a JVM needs besides its heap: classes, compiled code, stacks and buffers. */
  private val JvmBytes = 256L << 20
  private val MinBudget = 64L << 20

  /** By all of this JVM's tasks. */
  private val held = new AtomicLong

  /** Of the machine, or of the container if there is one. */
  private lazy val totalMemory = {
    val system = classOf[com.sun.management.OperatingSystemMXBean]
    // The method's newer name is not in Java 11, and this one is deprecated after it.
    system
      .getMethod("getTotalPhysicalMemorySize")
      .invoke(ManagementFactory.getOperatingSystemMXBean)
      .asInstanceOf[Long]
  }

  /**
   * The most that the engine may hold in an executor. Reserving heap frees no memory outside it, so
   * without off-heap memory this is what the container has left.
   */
  def budget(conf: SparkConf): Long =
    if (conf.get(MEMORY_OFFHEAP_ENABLED)) conf.get(MEMORY_OFFHEAP_SIZE)
    else {
      val outsideHeap =
        if (Utils.isLocalMaster(conf)) totalMemory - Runtime.getRuntime.maxMemory
        else {
          val share = conf.get(EXECUTOR_MEMORY) * conf.get(EXECUTOR_MEMORY_OVERHEAD_FACTOR)
          conf.get(EXECUTOR_MEMORY_OVERHEAD).getOrElse(share.toLong.max(384)) << 20
        }
      (outsideHeap - JvmBytes).max(MinBudget)
    }
}
