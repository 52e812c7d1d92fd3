package dev.ferro.bridge

import java.util.concurrent.locks.ReentrantLock

import dev.ferro.Availability
import dev.ferro.bridge.Input.Bindings
import org.apache.spark.TaskContext
import org.apache.spark.sql.ferro.{NativeMemory, Tasks}

/**
 * One run of a plan. It is closed at its end, on an error, or when its task completes: once, and
 * only after any call in flight has returned.
 */
private final class Execution(plan: NativePlan, inputs: Bindings, task: Option[TaskContext])
    extends Iterator[(Int, Array[Byte])] {
  Availability
    .check()
    .ifPresent(cause => throw new FerroException(s"Ferro cannot run here: $cause"))

  private val lock = new ReentrantLock
  private val memory =
    task.map(new NativeMemory(_, plan.memoryLimit, plan.besideSpark, () => reclaim()))
  private val host = new Host(plan, inputs, task, memory)
  private var handle = Native.open(plan.id, plan.bytes, host)
  private var pending: Option[(Int, Array[Byte])] = None
  task.foreach(_.addTaskCompletionListener[Unit](_ => close()))

  override def hasNext: Boolean = locked {
    if (pending.isEmpty && handle != 0) {
      try pending = Option(Native.next(handle)).map(Native.partition(handle) -> _)
      catch { case error: NamedError => error.raise() }
      finally if (pending.isEmpty) close()
    }
    pending.nonEmpty
  }

  override def next(): (Int, Array[Byte]) = locked {
    if (!hasNext) throw new NoSuchElementException
    try pending.get
    finally pending = None
  }

  private def locked[T](body: => T): T = {
    lock.lock()
    try body
    finally lock.unlock()
  }

  /** Whoever asks holds the memory manager's lock, for which a call in flight may be waiting. */
  private def reclaim(): Boolean = lock.tryLock() && {
    try handle != 0 && Native.reclaim(handle)
    finally lock.unlock()
  }

  private def close(): Unit = locked {
    if (handle != 0) {
      val open = handle
      handle = 0
      try report(Native.close(open))
      finally host.close()
    }
  }

  private def report(counts: Array[Long]): Unit =
    plan.slots.iterator.zip(counts.grouped(MetricSlot.Native.size)).foreach { case (slot, values) =>
      def count(name: String) = values(MetricSlot.Native.indexOf(name))
      // A union's other branches did not run, and must not pull down the minimum in the UI.
      if (values.exists(_ != 0)) {
        MetricSlot.Native.foreach(name => slot.metrics.get(name).foreach(_.add(count(name))))
      }
      task.foreach { task =>
        Tasks.countMemory(task, count(MetricSlot.PeakMemory), count(MetricSlot.Spill))
        slot.role match {
          case MetricSlot.Scan =>
            Tasks.countInput(task, count(MetricSlot.Rows), count(MetricSlot.Bytes))
          case MetricSlot.ShuffleWrite =>
            Tasks.countShuffled(task, count(MetricSlot.Rows))
            slot.metrics.get(MetricSlot.RecordsWritten).foreach(_.add(count(MetricSlot.Rows)))
          case MetricSlot.ShuffleRead => Tasks.countFetched(task, count(MetricSlot.Rows))
          case MetricSlot.Operator =>
        }
      }
    }
}
