package dev.ferro.report

import scala.collection.mutable

import org.apache.spark.scheduler._
import org.apache.spark.sql.execution.{SparkPlanInfo, SQLExecution}
import org.apache.spark.sql.execution.ui._

/** Gathers each query's stages until it ends, live or from an event log. */
abstract class QueryListener extends SparkListener {
  import QueryListener.Query

  protected val running: mutable.Map[Long, Query] = mutable.Map.empty
  private val queryOfStage = mutable.Map.empty[Int, Long]

  protected def onQueryEnd(query: Query, end: SparkListenerSQLExecutionEnd): Unit

  protected def queryOf(stage: Int): Option[Query] = queryOfStage.get(stage).flatMap(running.get)

  override def onStageSubmitted(event: SparkListenerStageSubmitted): Unit =
    for (
      properties <- Option(event.properties);
      id <- Option(properties.getProperty(SQLExecution.EXECUTION_ID_KEY))
    )
      queryOfStage(event.stageInfo.stageId) = id.toLong

  override def onStageCompleted(event: SparkListenerStageCompleted): Unit = {
    val stage = event.stageInfo
    queryOf(stage.stageId).foreach { query =>
      query.stages += StageRun.of(stage)
      query.spans ++= stage.submissionTime.zip(stage.completionTime)
    }
    queryOfStage -= stage.stageId
  }

  override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
    case start: SparkListenerSQLExecutionStart =>
      running(start.executionId) = new Query(start.description, start.time, start.sparkPlanInfo)
    case update: SparkListenerSQLAdaptiveExecutionUpdate =>
      running.get(update.executionId).foreach(_.plan = update.sparkPlanInfo)
    case counts: SparkListenerDriverAccumUpdates =>
      running
        .get(counts.executionId)
        .foreach(_.stages += StageRun(counts.accumUpdates.toMap, Map.empty))
    case end: SparkListenerSQLExecutionEnd =>
      running.remove(end.executionId).foreach(onQueryEnd(_, end))
    case _ =>
  }
}

object QueryListener {
  final class Query(val description: String, val start: Long, var plan: SparkPlanInfo) {
    val stages: mutable.Buffer[StageRun] = mutable.Buffer.empty

    /** When each stage began and ended. */
    val spans: mutable.Buffer[(Long, Long)] = mutable.Buffer.empty
  }
}
