package org.apache.spark.sql.ferro

import java.lang.management.ManagementFactory
import java.nio.file.{Files, Paths}
import java.util.concurrent.atomic.{AtomicInteger, AtomicLong}

import dev.ferro.bridge.Native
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
    bytes <= limit.min(available / sharers) - used && hasRoom(bytes) && {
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

  private def overhead(conf: SparkConf): Long = {
    val heapMb =
      if (Utils.isLocalMaster(conf)) Runtime.getRuntime.maxMemory >> 20
      else conf.get(EXECUTOR_MEMORY)
    val share = heapMb * conf.get(EXECUTOR_MEMORY_OVERHEAD_FACTOR)
    conf.get(EXECUTOR_MEMORY_OVERHEAD).getOrElse(share.toLong.max(384)) << 20
  }

  private def offHeap(conf: SparkConf): Option[Long] =
    Some(conf.get(MEMORY_OFFHEAP_SIZE)).filter(_ => conf.get(MEMORY_OFFHEAP_ENABLED))

  /**
   * The most that the engine may hold in an executor. Reserving heap frees no memory outside it, so
   * without off-heap memory this is what the container has left.
   */
  def budget(conf: SparkConf): Long = offHeap(conf).getOrElse {
    val outsideHeap =
      if (Utils.isLocalMaster(conf)) totalMemory - Runtime.getRuntime.maxMemory else overhead(conf)
    (outsideHeap - JvmBytes).max(MinBudget)
  }

  private def resident: Long = {
    val status = Files.readString(Paths.get("/proc/self/status"))
    status
      .substring(status.indexOf("RssAnon:"))
      .dropWhile(!_.isDigit)
      .takeWhile(_.isDigit)
      .toLong << 10
  }

  /**
   * Whether the process stays within what a cluster manager would grant it. Half of what is held
   * may not be resident yet, or be copied as it grows.
   */
  private def hasRoom(bytes: Long): Boolean = held.get + bytes <= MinBudget || {
    val conf = SparkEnv.get.conf
    val granted =
      (Runtime.getRuntime.maxMemory + offHeap(conf).getOrElse(0L) + overhead(conf)).min(totalMemory)
    def fits = resident + bytes + held.get / 2 + MinBudget <= granted
    fits || { Native.trim(); fits }
  }
}
