package dev.ferro.report

import scala.xml.Node

import org.apache.spark.sql.ferro.ui.Formats

/** A report as a table, for the UI and for notebooks. */
object ReportHtml {
  private val Colours = Map("native" -> "#c3e6cb", "mixed" -> "#ffeeba", "spark" -> "#f5c6cb")

  def apply(report: QueryReport): Node = {
    val ran = report.operators.exists(operator => operator.rows >= 0 || operator.millis > 0)
    val headings =
      Seq("Operator", if (report.trial) "Would run" else "Runs") ++ (if (ran)
                                                                       Seq("Rows", "Task time")
                                                                     else
                                                                       Nil) :+ "Why, and what to do"
    <div>
      <p>{report.summary}</p>
      <table id="ferro-plan" class="table table-bordered table-sm">
        <thead><tr>{
      headings.map(heading => <th style="text-align: left">{heading}</th>)
    }</tr></thead>
        <tbody>{report.operators.map(row(_, ran))}</tbody>
      </table>
    </div>
  }

  private def row(operator: OperatorReport, ran: Boolean): Node = {
    val figures = Seq(
      if (operator.rows < 0) "" else Formats.count(operator.rows),
      Formats.duration(operator.millis))
    <tr>
      <td style={s"text-align: left; width: 50%; padding-left: ${operator.depth.min(30) + 0.3}em"}>
        <strong>{operator.name}</strong>
        <small style="color: #666; overflow-wrap: anywhere">{operator.details}</small>
      </td>
      <td style={s"text-align: left; color: black; background: ${Colours(operator.engine)}"}>{
      operator.label
    }</td>
      {
      figures
        .filter(_ => ran)
        .map(text => <td style="text-align: right; white-space: nowrap">{text}</td>)
    }
      <td style="text-align: left">{operator.reason}</td>
    </tr>
  }
}
