package org.apache.spark.sql.ferro

import java.lang.management.ManagementFactory
import java.util.concurrent.atomic.{AtomicInteger, AtomicLong}

import org.apache.spark.{SparkConf, SparkEnv, TaskContext}
import org.apache.spark.internal.config._
import org.apache.spark.memory.{MemoryConsumer, TaskMemoryManager}
import org.apache.spark.util.Utils

/**
 * An execution's share of Spark's execution memory: off-heap where that is enabled, else on-heap.
 *
 * @param besideSpark
 *   whether Spark's operators run in the task too. A join that runs in passes cannot give memory
 *   back, so the engine leaves them the few pages with which they can work by spilling themselves.
 * @param reclaim
 *   has the engine spill one operator, and tells whether there was one
 */
final class NativeMemory(
    task: TaskContext,
    limit: Long,
    besideSpark: Boolean,
    reclaim: () => Boolean) {
  import NativeMemory._

  private val manager = task.taskMemoryManager()
  private val consumer = new Consumer(manager, reclaim)
  private val headroom = if (besideSpark) 3 * manager.pageSizeBytes() else 0

  /**
   * `shared` is what broadcast tables hold. Each execution that holds memory gets an equal part.
   */
  def reserve(bytes: Long, shared: Long): Boolean = {
    val (used, available) = (consumer.getUsed, budget(SparkEnv.get.conf) - shared)
    val sharers = holders.get + (if (used == 0) 1 else 0)
    bytes <= limit.min(available / sharers) - used && {
      var granted = 0L
      try if (held.addAndGet(bytes) <= available) granted = consumer.acquireMemory(bytes + headroom)
      finally held.addAndGet(granted - bytes)
      if (used == 0 && granted > 0) holders.incrementAndGet()
      val enough = granted == bytes + headroom
      release(if (enough) headroom else granted)
      enough
    }
  }

  def release(bytes: Long): Unit = if (bytes > 0) {
    consumer.freeMemory(bytes)
    held.addAndGet(-bytes)
    if (consumer.getUsed == 0) holders.decrementAndGet()
  }

  def close(): Unit = release(consumer.getUsed)
}

object NativeMemory {

  /** What a JVM needs besides its heap: classes, compiled code, stacks and buffers. */
  private val JvmBytes = 256L << 20
  private val MinBudget = 64L << 20

  /** By all of this JVM's tasks. */
  private val held = new AtomicLong
  private val holders = new AtomicInteger

  private final class Consumer(manager: TaskMemoryManager, reclaim: () => Boolean)
      extends MemoryConsumer(manager, manager.pageSizeBytes(), manager.getTungstenMemoryMode) {

    /** The engine's operators can spill themselves, so they get only what far exceeds their own. */
    override def spill(size: Long, trigger: MemoryConsumer): Long = {
      val before = getUsed
      val entitled = !trigger.isInstanceOf[Consumer] || 8 * (trigger.getUsed + size) < before
      while (entitled && before - getUsed < size && reclaim()) {}
      before - getUsed
    }
  }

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
