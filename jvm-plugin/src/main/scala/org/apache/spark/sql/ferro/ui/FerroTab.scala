package org.apache.spark.sql.ferro.ui

import scala.util.Try
import scala.xml.Node

import dev.ferro.report.ReportHtml
import org.apache.spark.sql.ferro.Shims.HttpRequest
import org.apache.spark.status.KVUtils
import org.apache.spark.ui.{SparkUI, SparkUITab, UIUtils, WebUIPage}
import org.json4s.{DefaultFormats, Extraction, JValue}
import org.json4s.JsonDSL._

/** The pages under `/ferro/`. Spark serves each as JSON too, and applies its access rules. */
private final class FerroTab(ui: SparkUI) extends SparkUITab(ui, "ferro") {
  import FerroTab._

  private val store = ui.store.store

  attachPage(new WebUIPage("") {
    private def queries = KVUtils.viewToSeq(store.view(classOf[FerroQueryEnd]).reverse())

    override def render(request: HttpRequest): Seq[Node] =
      UIUtils.headerSparkPage(request, "Ferro", overview(queries, root(request)), FerroTab.this)

    override def renderJson(request: HttpRequest): JValue = {
      val all = queries
      ("queries" -> all.map(summary).toList) ~ ("reasons" -> json(reasons(all)))
    }
  })

  attachPage(new WebUIPage("query") {
    private def query(request: HttpRequest) =
      Try(store.read(classOf[FerroQueryEnd], request.getParameter("id").toLong)).toOption

    override def render(request: HttpRequest): Seq[Node] = {
      val found = query(request)
      val content = found.fold[Node](<p>There is no such query, or it is no longer kept.</p>)(
        details(_, root(request)))
      UIUtils.headerSparkPage(
        request,
        found.fold("Ferro")(query => s"Ferro: Query ${query.id}"),
        content,
        FerroTab.this)
    }

    override def renderJson(request: HttpRequest): JValue =
      query(request).fold[JValue]("error" -> "no such query")(found =>
        summary(found).merge(json(found.report)))
  })

  private def root(request: HttpRequest) = UIUtils.prependBaseUri(request, basePath)
}

private object FerroTab {
  final case class Reason(operator: String, reason: String, millis: Long, queries: Seq[Long])

  private val ShownLinks = 10

  private def json(value: Any): JValue = Extraction.decompose(value)(DefaultFormats)

  private def summary(query: FerroQueryEnd): JValue =
    ("id" -> query.id) ~ ("description" -> query.description) ~ ("startTime" -> query.startTime) ~
      ("duration" -> query.duration) ~ ("failed" -> query.failed) ~ ("trial" -> query.report.trial) ~
      ("nativeShare" -> query.report.nativeShare)

  /** The dearest first. */
  private def reasons(queries: Seq[FerroQueryEnd]): Seq[Reason] = {
    val fallbacks =
      for (query <- queries; operator <- query.report.operators if operator.reason.nonEmpty)
        yield (query.id, operator)
    val grouped =
      fallbacks.groupBy(pair => (pair._2.name, pair._2.reason)).map { case ((name, reason), uses) =>
        Reason(name, reason, uses.map(_._2.jvmMillis).sum, uses.map(_._1).distinct)
      }
    grouped.toSeq.sortBy(reason => (-reason.millis, reason.operator))
  }

  private def link(root: String, id: Long, text: String) = <a href={s"$root/ferro/query/?id=$id"}>{
    text
  }</a>

  private def timeCell(millis: Long) = <td sorttable_customkey={
    millis.toString
  } style="white-space: nowrap">{Formats.duration(millis)}</td>

  private def share(query: FerroQueryEnd) =
    Formats.percent(query.report.nativeShare) + (if (query.report.trial) " (trial)" else "")

  private def overview(queries: Seq[FerroQueryEnd], root: String): Seq[Node] = {
    def reasonRow(reason: Reason) =
      <tr>
        <td>{reason.operator}</td>
        <td>{reason.reason}</td>
        {timeCell(reason.millis)}
        <td>
          {reason.queries.take(ShownLinks).map(id => <span>{link(root, id, id.toString)} </span>)}
          {
        if (reason.queries.size > ShownLinks) s"and ${reason.queries.size - ShownLinks} more"
        else ""
      }
        </td>
      </tr>
    def queryRow(query: FerroQueryEnd) =
      <tr>
        <td>{query.id}</td>
        <td style="overflow-wrap: anywhere">{link(root, query.id, query.description.take(200))}{
        if (query.failed) " (failed)" else ""
      }</td>
        <td style="white-space: nowrap">{UIUtils.formatDate(query.startTime)}</td>
        {timeCell(query.duration)}
        <td sorttable_customkey={query.report.nativeShare.toString} style="width: 200px">
          <div class="progress">
            <span style="text-align: center; position: absolute; width: 100%">{share(query)}</span>
            <div class="progress-bar progress-completed" style={
        s"width: ${Formats.percent(query.report.nativeShare)}"
      }></div>
          </div>
        </td>
      </tr>
    val ranked = reasons(queries)
    val reasonTable =
      if (ranked.isEmpty) <p>No query has fallen back.</p>
      else
        UIUtils.listingTable(
          Seq("Operator", "Why, and what to do", "Task Time", "Queries"),
          reasonRow,
          ranked,
          id = Some("ferro-reasons"))
    <div>
      <h4>Fallback Reasons ({ranked.size})</h4>
      {reasonTable}
      <h4>Finished Queries ({queries.size})</h4>
      {
      UIUtils.listingTable(
        Seq("ID", "Description", "Submitted", "Duration", "Native Share"),
        queryRow,
        queries,
        id = Some("ferro-queries"))
    }
    </div>
  }

  private def details(query: FerroQueryEnd, root: String): Node =
    <div>
      <ul class="list-unstyled">
        <li><strong>Description: </strong><span style="white-space: pre-wrap">{
      query.description
    }</span></li>
        <li><strong>Duration: </strong>{Formats.duration(query.duration)}</li>
        <li><strong>Native Share: </strong>{share(query)}</li>
        <li><a href={
      s"$root/SQL/execution/?id=${query.id}"
    }>This query on the SQL / DataFrame tab</a></li>
      </ul>
      {ReportHtml(query.report)}
    </div>
}
