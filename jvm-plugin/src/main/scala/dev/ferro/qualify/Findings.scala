package dev.ferro.qualify

import scala.xml.Node

import org.apache.spark.sql.ferro.ui.Formats.{duration, percent}

/** The applications by the time that each would save, in each form of output. */
final class Findings(applications: Seq[Application], skipped: Seq[String], gains: Gains) {
  import Findings._

  private val ranked = applications.map(app => app -> app.reduction(gains)).sortBy {
    case (app, reduction) => (-reduction * app.duration, app.id)
  }

  private def supportedShare(app: Application) = (app.supported / app.inSql.max(1)).min(1)

  private val overview = Seq(
    "Application",
    "Name",
    "Duration",
    "Task time",
    "In SQL",
    "Supported",
    "Time saved",
    "Recommended") +:
    ranked.map { case (app, reduction) =>
      Seq(
        app.id,
        app.name,
        duration(app.duration),
        duration(app.total.round),
        percent(app.inSql / app.total.max(1)),
        percent(supportedShare(app)),
        percent(reduction),
        if (reduction >= Worthwhile) "yes" else "no"
      )
    }

  private val unsupported = applications
    .flatMap(_.unsupported)
    .groupBy(_._1)
    .map { case (name, uses) => (name, uses.map(_._2._1).sum.round, uses.map(_._2._2).sum) }
    .toSeq
    .sortBy(row => (-row._2, row._1))

  private val advice = ranked.map(pair => pair._1 -> Advice(pair._1)).filter(_._2.nonEmpty)

  def text: String = {
    val cells = overview.map(_.map(oneLine(_).take(50)))
    val widths = cells.transpose.map(_.map(_.length).max)
    val table = cells.map(
      _.zip(widths).map { case (cell, width) => cell.padTo(width, ' ') }.mkString("  ").trim)
    val notes = advice.flatMap { case (app, all) =>
      s"\n${oneLine(app.id)}" +: all.map(one => s"  ${one.finding}\n    ${one.flags}")
    }
    (table ++ notes).mkString("\n")
  }

  def applicationsTsv: String = tsv(
    Seq(
      "applicationId",
      "applicationName",
      "rddPercentage",
      "unsupportedSqlPercentage",
      "totalTaskTime",
      "supportedTaskTime",
      "supportedSqlPercentage",
      "recommendedForBoost",
      "expectedRuntimeReduction"
    ) +:
      ranked.map { case (app, reduction) =>
        def share(millis: Double) = percent((millis / app.total.max(1)).max(0), 2)
        val supported = app.supported.min(app.inSql)
        Seq(
          app.id,
          app.name,
          share(app.total - app.inSql),
          share(app.inSql - supported),
          app.total.round.toString,
          supported.round.toString,
          share(supported),
          if (reduction >= Worthwhile) "TRUE" else "FALSE",
          percent(reduction, 2)
        )
      })

  def operatorsTsv: String = tsv(
    Seq("unsupportedOperator", "cumulativeCpuMs", "count") +: unsupported.map(
      _.productIterator.map(_.toString).toSeq))

  def html: String = {
    val operators = Seq("Operator", "CPU time", "Uses") +: unsupported.map {
      case (name, millis, count) => Seq(name, duration(millis), count.toString)
    }
    val notes = advice.map { case (app, all) =>
      <section>
        <h3>{app.name} ({app.id})</h3>
        {all.map(one => <div><p>{one.finding}</p><pre>{one.flags}</pre></div>)}
      </section>
    }
    def section(title: String, shown: Boolean)(body: Seq[Node]) =
      if (shown) <h2>{title}</h2> +: body else Nil
    val page =
      <html lang="en">
        <head><meta charset="utf-8"/><title>Ferro qualification</title><style>{Style}</style></head>
        <body>
          <h1>What these applications would gain from Ferro</h1>
          <p>Time saved is an estimate of the elapsed time, from the gain measured for each kind of operator.</p>
          {table(overview)}
          {section("Operators that would stay on Spark", unsupported.nonEmpty)(table(operators))}
          {section("Sizing advice", notes.nonEmpty)(notes)}
          {section("Skipped", skipped.nonEmpty)(<ul>{skipped.map(line => <li>{line}</li>)}</ul>)}
        </body>
      </html>
    s"<!DOCTYPE html>\n$page\n"
  }
}

private object Findings {

  /** The least share of its time that an application must save to be recommended. */
  private val Worthwhile = 0.2

  private val Style =
    "body { font: 15px sans-serif; margin: 2em auto; max-width: 70em } table { border-collapse: collapse } " +
      "td, th { border: 1px solid #ccc; padding: .3em .7em; text-align: left } pre { background: #f4f4f4; padding: .5em; white-space: pre-wrap }"

  private def table(rows: Seq[Seq[String]]): Node =
    <table>
      <tr>{rows.head.map(cell => <th>{cell}</th>)}</tr>
      {rows.tail.map(row => <tr>{row.map(cell => <td>{cell}</td>)}</tr>)}
    </table>

  private def oneLine(text: String) = text.replaceAll("""[\p{Cc}\p{Zl}\p{Zp}]""", " ")

  /** An apostrophe keeps a spreadsheet from running a cell, or from taking its quotes off first. */
  private def tsv(rows: Seq[Seq[String]]): String =
    rows
      .map(_.map(oneLine(_).replaceFirst("""^(?=\s*[=+\-@"])""", "'")).mkString("", "\t", "\n"))
      .mkString
}
