package dev.ferro.qualify

import scala.collection.mutable

import dev.ferro.report.{Costs, QueryListener, StageRun}
import org.apache.spark.scheduler._
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd

/** A query's elapsed time, divided among the kinds of work in `Gains`. */
final case class QueryProfile(description: String, millis: Map[String, Double]) {
  def duration: Double = millis.values.sum
}

/** What one event log tells. It keeps sums, so its size does not follow the number of tasks. */
final class Application extends QueryListener {
  var id, name = ""
  var start, end = 0L
  var settings: Map[String, String] = Map.empty
  val queries: mutable.Buffer[QueryProfile] = mutable.Buffer.empty
  val usage = new Usage

  /** Task time, in milliseconds. */
  var total, inSql, supported, inPython = 0.0

  /** By operator, the CPU time in milliseconds and the number of uses. */
  val unsupported: mutable.Map[String, (Double, Int)] = mutable.Map.empty.withDefaultValue((0.0, 0))

  def duration: Long = (end - start).max(1)

  /** The share of the elapsed time that Ferro is expected to save. */
  def reduction(gains: Gains): Double = {
    val saved = queries.map(query => query.duration - gains.predict(query)).sum
    // Queries that run at the same time share the application's.
    (saved / queries.map(_.duration).sum.max(duration.toDouble)).max(0)
  }

  private def reach(time: Long): Unit = end = end.max(time)

  override def onApplicationStart(event: SparkListenerApplicationStart): Unit = {
    id = event.appId.getOrElse(event.appName) + event.appAttemptId.fold("")("_" + _)
    name = event.appName
    start = event.time
  }

  override def onApplicationEnd(event: SparkListenerApplicationEnd): Unit = reach(event.time)

  override def onEnvironmentUpdate(event: SparkListenerEnvironmentUpdate): Unit =
    settings = event.environmentDetails.get("Spark Properties").fold(settings)(_.toMap)

  override def onExecutorAdded(event: SparkListenerExecutorAdded): Unit =
    usage.addExecutor(event.executorId, event.executorInfo.totalCores, event.time)

  override def onExecutorRemoved(event: SparkListenerExecutorRemoved): Unit =
    usage.removeExecutor(event.executorId, event.time)

  override def onTaskEnd(event: SparkListenerTaskEnd): Unit = {
    reach(event.taskInfo.finishTime)
    Option(event.taskMetrics).foreach(metrics =>
      usage.addTask(event.stageId, metrics.executorRunTime))
  }

  override def onStageCompleted(event: SparkListenerStageCompleted): Unit = {
    val run = StageRun.of(event.stageInfo)
    total += run.millis.toDouble
    usage.addStage(event.stageInfo, run)
    super.onStageCompleted(event)
  }

  /** Counts the queries that were running when the log ends. */
  def finish(): Unit = running.foreach { case (id, query) =>
    onQueryEnd(query, SparkListenerSQLExecutionEnd(id, end.max(query.start)))
  }

  override protected def onQueryEnd(
      query: QueryListener.Query,
      event: SparkListenerSQLExecutionEnd): Unit = {
    reach(event.time)
    val root = LoggedPlans(query.plan)
    val costs = new Costs(root, query.stages.toSeq)
    val taskMillis = query.stages.map(_.millis).sum.toDouble
    val cpuShare = query.stages.map(_.total("executorCpuTime")).sum / 1e6 / taskMillis.max(1)
    val parts = for ((node, _) <- root.flatten(); verdict <- node.verdict) yield {
      val millis = costs.millis(node)
      if (verdict.isNative) supported += millis
      else if (millis > 0) {
        val (cpu, count) = unsupported(node.name)
        unsupported(node.name) = (cpu + millis * cpuShare, count + 1)
      }
      if (Costs.isPython(node)) inPython += millis
      usage.addFiles(
        costs.metric(node, "number of files read"),
        costs.metric(node, "size of files read"))
      val gains = verdict.isNative && verdict.jvmExpressions.isEmpty
      LoggedPlans.kind.lift(node.name).filter(_ => gains).getOrElse(Gains.Unchanged) -> millis
    }
    inSql += taskMillis
    val elapsed = (event.time - query.start).toDouble
    val busy = covered(query.spans.toSeq).toDouble.min(elapsed)
    val scale = busy / parts.map(_._2).sum.max(1)
    val byKind =
      parts.groupBy(_._1).map { case (kind, times) => kind -> times.map(_._2).sum * scale }
    // A query that only runs another has no stages, and that one counts the time.
    if (busy > 0)
      queries += QueryProfile(
        query.description,
        byKind + (Gains.Planning -> (elapsed - byKind.values.sum)))
  }

  /** The time in which at least one of the spans was open. */
  private def covered(spans: Seq[(Long, Long)]): Long = spans.sorted
    .foldLeft((0L, 0L)) { case ((sum, reached), (from, to)) =>
      (sum + (to - from.max(reached)).max(0), reached.max(to))
    }
    ._1
}
