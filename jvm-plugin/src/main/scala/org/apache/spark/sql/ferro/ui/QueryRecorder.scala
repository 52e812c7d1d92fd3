package org.apache.spark.sql.ferro.ui

import scala.util.Try

import dev.ferro.report.{QueryListener, QueryReport}
import org.apache.spark.SparkContext
import org.apache.spark.scheduler.SparkListener
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd
import org.apache.spark.sql.ferro.Tasks
import org.apache.spark.status.ElementTrackingStore

/**
 * Reports each query as it ends. It calls the event log and the store itself, since an event that
 * it posted while Spark stops would be dropped.
 */
private final class QueryRecorder(sinks: Seq[SparkListener]) extends QueryListener {
  override protected def onQueryEnd(
      query: QueryListener.Query,
      end: SparkListenerSQLExecutionEnd): Unit =
    Option(end.qe).foreach { execution =>
      // A query that could not be planned has nothing to report.
      Try(QueryReport.of(execution, query.stages.toSeq)).filter(_.operators.nonEmpty).foreach {
        report =>
          val description =
            Tasks.redacted(execution.sparkSession.sessionState.conf, query.description)
          val failed = end.executionFailure.nonEmpty
          val event = FerroQueryEnd(
            1,
            end.executionId,
            description,
            query.start,
            end.time - query.start,
            failed,
            report)
          sinks.foreach(_.onOtherEvent(event))
      }
    }
}

object QueryRecorder {

  /** Adds the tab and the events, where there is a UI or an event log. */
  def install(context: SparkContext): Unit = {
    val store = context.ui.map { ui =>
      ui.attachTab(new FerroTab(ui))
      new QueryStore(context.conf, context.statusStore.store.asInstanceOf[ElementTrackingStore])
    }
    val sinks = store.toSeq ++ context.eventLogger
    if (sinks.nonEmpty) context.listenerBus.addToEventLogQueue(new QueryRecorder(sinks))
  }
}
