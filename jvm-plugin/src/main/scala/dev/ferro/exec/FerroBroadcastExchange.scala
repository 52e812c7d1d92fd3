package dev.ferro.exec

import java.util.concurrent.{Executors, Future, TimeoutException, TimeUnit}

import scala.collection.mutable
import scala.concurrent.{ExecutionContext, Promise}

import dev.ferro.bridge.MetricSlot._
import dev.ferro.translate.{Exchanges, Relation, Stage}
import org.apache.spark.SparkException
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeRow}
import org.apache.spark.sql.catalyst.plans.logical.Statistics
import org.apache.spark.sql.catalyst.plans.physical.{
  BroadcastMode,
  BroadcastPartitioning,
  Partitioning
}
import org.apache.spark.sql.execution.{SparkPlan, SQLExecution}
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.ferro.Tasks

/**
 * Broadcasts frames, from which each executor builds its own table. A join of Spark's or partition
 * pruning may read the same exchange, so Spark's own relation is made when one asks for it.
 */
final case class FerroBroadcastExchange(mode: BroadcastMode, child: SparkPlan)
    extends BroadcastExchangeLike
    with FerroPlan {
  override lazy val metrics: Map[String, SQLMetric] = metricsNamed(Rows, Time, Bytes)

  override def outputPartitioning: Partitioning = BroadcastPartitioning(mode)

  override def runtimeStatistics: Statistics =
    Statistics(metrics(Bytes).value, Some(metrics(Rows).value))

  /** A broadcast runs only once, so its figures must outlast another action on the same plan. */
  override def resetMetrics(): Unit = ()

  @transient private lazy val promise = Promise[Broadcast[Any]]()

  @transient override protected lazy val completionFuture: scala.concurrent.Future[Broadcast[Any]] =
    promise.future

  @transient override lazy val relationFuture: Future[Broadcast[Any]] = {
    val done = promise
    SQLExecution.withThreadLocalCaptured(session, FerroBroadcastExchange.threads) {
      try {
        sparkContext.addJobTag(jobTag)
        sparkContext.setInterruptOnCancel(true)
        val stage = new Stage(conf)
        val frames = Tasks.labelled(sparkContext) {
          Tasks.collect(Exchanges.frames(NativeSource(child, stage), Some(stage.slot(metrics))))
        }
        val broadcast = sparkContext.broadcast[Any](frames)
        done.trySuccess(broadcast)
        broadcast
      } catch {
        case failure: Throwable =>
          done.tryFailure(failure)
          throw failure
      }
    }
  }

  override protected def doPrepare(): Unit = relationFuture

  def frames(): Broadcast[Array[Array[Byte]]] = {
    prepare()
    try
      relationFuture
        .get(conf.broadcastTimeout, TimeUnit.SECONDS)
        .asInstanceOf[Broadcast[Array[Array[Byte]]]]
    catch {
      case timeout: TimeoutException =>
        sparkContext.cancelJobsWithTag(jobTag)
        relationFuture.cancel(true)
        val message =
          s"Could not execute broadcast in ${conf.broadcastTimeout} secs. See spark.sql.broadcastTimeout."
        throw new SparkException(message, timeout)
    }
  }

  /** The rows, on the driver, in the order in which every task sees them. */
  def rows(): Iterator[UnsafeRow] =
    Relation.locally(new Stage(conf), frames().value.toSeq, frames = true, output)(identity)

  @transient private lazy val tables = mutable.Map.empty[Seq[Expression], Int]

  /** The name under which executors keep the table of these rows with these keys. */
  def tableName(keys: Seq[Expression]): String =
    s"$runId/${tables.synchronized(tables.getOrElseUpdate(keys, tables.size))}"

  @transient private lazy val sparkRelation = new FerroBroadcastExchange.Once(() => {
    val all = rows().map(_.copy(): InternalRow).toArray
    sparkContext.broadcast(mode.transform(all))
  })

  override def doExecuteBroadcast[T](): Broadcast[T] =
    sparkRelation.value.asInstanceOf[Broadcast[T]]

  override protected def doExecute(): RDD[InternalRow] =
    throw new UnsupportedOperationException("A broadcast has no partitions")

  override protected def doCanonicalize(): SparkPlan =
    FerroBroadcastExchange(mode.canonicalized, child.canonicalized)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object FerroBroadcastExchange {

  /**
   * A lazy value that waits under a lock of its own, since the broadcast's thread needs the node's.
   */
  private final class Once[T](make: () => T) {
    lazy val value: T = make()
  }

  private val threads = ExecutionContext.fromExecutorService(Executors.newCachedThreadPool { work =>
    val thread = new Thread(work, "ferro-broadcast")
    thread.setDaemon(true)
    thread
  })
}
