package org.apache.spark.sql.ferro.ui

import com.fasterxml.jackson.annotation.JsonIgnore
import dev.ferro.report.QueryReport
import org.apache.spark.SparkConf
import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent}
import org.apache.spark.sql.internal.StaticSQLConf
import org.apache.spark.status.{AppHistoryServerPlugin, ElementTrackingStore, KVUtils}
import org.apache.spark.ui.SparkUI
import org.apache.spark.util.kvstore.KVIndex

/** A query that has ended, in event logs and in the UI's store. Fields may only be added. */
final case class FerroQueryEnd(
    format: Int,
    executionId: Long,
    description: String,
    startTime: Long,
    duration: Long,
    failed: Boolean,
    report: QueryReport)
    extends SparkListenerEvent {
  @JsonIgnore @KVIndex def id: Long = executionId
}

/** Keeps as many of the latest queries as Spark's SQL tab does. */
private final class QueryStore(conf: SparkConf, store: ElementTrackingStore) extends SparkListener {
  private val retained = conf.get(StaticSQLConf.UI_RETAINED_EXECUTIONS)

  store.addTrigger(classOf[FerroQueryEnd], retained.toLong) { count =>
    val oldest = KVUtils.viewToSeq(store.view(classOf[FerroQueryEnd]).max(count - retained))
    oldest.foreach(query => store.delete(classOf[FerroQueryEnd], query.executionId))
  }

  override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
    case query: FerroQueryEnd => store.write(query, checkTriggers = true)
    case _ =>
  }
}

/** Found by a History Server that has the jar on its class path. */
final class HistoryPlugin extends AppHistoryServerPlugin {
  override def createListeners(conf: SparkConf, store: ElementTrackingStore): Seq[SparkListener] =
    Seq(new QueryStore(conf, store))

  override def setupUI(ui: SparkUI): Unit =
    if (ui.store.store.count(classOf[FerroQueryEnd]) > 0) ui.attachTab(new FerroTab(ui))
}
