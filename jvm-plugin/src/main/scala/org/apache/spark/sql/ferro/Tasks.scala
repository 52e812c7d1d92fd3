package org.apache.spark.sql.ferro

import scala.reflect.ClassTag

import org.apache.spark.{SparkContext, TaskContext}
import org.apache.spark.rdd.{MapPartitionsRDD, RDD, ZippedPartitionsRDD2}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.util.{CallSite, Utils}
import org.apache.spark.util.random.XORShiftRandom

/** The parts of tasks and RDDs that Spark opens only to its own packages. */
object Tasks {
  def checkCancelled(task: TaskContext): Unit = task.killTaskIfInterrupted()

  def countInput(task: TaskContext, rows: Long, bytes: Long): Unit = {
    task.taskMetrics().inputMetrics.incRecordsRead(rows)
    task.taskMetrics().inputMetrics.incBytesRead(bytes)
  }

  def countShuffled(task: TaskContext, rows: Long): Unit =
    task.taskMetrics().shuffleWriteMetrics.incRecordsWritten(rows)

  def countFetched(task: TaskContext, rows: Long): Unit = {
    task.taskMetrics().createTempShuffleReadMetrics().incRecordsRead(rows)
    task.taskMetrics().mergeShuffleReadMetrics()
  }

  /** Puts "Ferro" before the call site of the jobs and stages that `body` makes. */
  def labelled[T](context: SparkContext)(body: => T): T = {
    val keys = Seq(CallSite.SHORT_FORM, CallSite.LONG_FORM)
    val before = keys.map(context.getLocalProperty)
    lazy val caller = Utils.getCallSite(_.matches("""(org\.apache\.spark|scala|dev\.ferro)\..*"""))
    val short = Option(before.head).getOrElse(caller.shortForm).stripPrefix("Ferro: ")
    context.setCallSite(CallSite(s"Ferro: $short", Option(before.last).getOrElse(caller.longForm)))
    try body
    finally keys.zip(before).foreach { case (key, value) => context.setLocalProperty(key, value) }
  }

  def redacted(conf: SQLConf, text: String): String =
    Utils.redact(conf.stringRedactionPattern, text)

  def countMemory(task: TaskContext, peak: Long, spilled: Long): Unit = {
    task.taskMetrics().incPeakExecutionMemory(peak)
    task.taskMetrics().incDiskBytesSpilled(spilled)
  }

  /** The partition at which Spark's round robin starts in a map task. */
  def firstTurn(task: TaskContext, partitions: Int): Int =
    (new XORShiftRandom(task.partitionId().toLong).nextInt(partitions) + 1) % partitions

  /** As `mapPartitionsWithIndex`, without the milliseconds that cleaning a closure takes. */
  def map[A: ClassTag, B: ClassTag](rdd: RDD[A], orderSensitive: Boolean = false)(
      f: (Int, Iterator[A]) => Iterator[B]): RDD[B] =
    new MapPartitionsRDD[B, A](
      rdd,
      (_, index, items) => f(index, items),
      isOrderSensitive = orderSensitive)

  /** As `collect`. Spark does not try to clean a function that is no closure. */
  def collect(chunks: RDD[Array[Byte]]): Array[Array[Byte]] =
    chunks.context.runJob(chunks, ToArray, chunks.partitions.indices).flatten

  private object ToArray
      extends ((TaskContext, Iterator[Array[Byte]]) => Array[Array[Byte]])
      with Serializable {
    override def apply(task: TaskContext, chunks: Iterator[Array[Byte]]): Array[Array[Byte]] =
      chunks.toArray
  }

  /** Merges partitions that hold one map each. */
  def zip[K, V](left: RDD[Map[K, V]], right: RDD[Map[K, V]]): RDD[Map[K, V]] =
    new ZippedPartitionsRDD2[Map[K, V], Map[K, V], Map[K, V]](
      left.context,
      (a, b) => Iterator(a.next() ++ b.next()),
      left,
      right)
}
