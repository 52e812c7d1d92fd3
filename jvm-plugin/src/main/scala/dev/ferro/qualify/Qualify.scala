package dev.ferro.qualify

import java.io.IOException
import java.nio.charset.StandardCharsets.UTF_8

import scala.util.{Failure, Success, Try}

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.ferro.EventLogs
import org.apache.spark.sql.ferro.ui.Formats.percent

/** Reads the event logs of applications, and tells what each would gain. For `spark-submit`. */
object Qualify {
  private val Usage =
    """usage: LOGS... --out DIR               what the applications would gain
      |       LOGS... --against FERRO_LOGS    the error of those estimates
      |       LOGS... --fit FERRO_LOGS        gains fitted to the same queries on Ferro""".stripMargin

  def main(arguments: Array[String]): Unit = {
    EventLogs.silence()
    val (logs, option) = arguments.toList.span(!_.startsWith("--"))
    try
      option match {
        case _ if logs.isEmpty => throw new IOException(Usage)
        case List("--out", folder) => report(logs, new Path(folder))
        case List("--against", ferro) => println(errors(samples(logs, ferro)))
        case List("--fit", ferro) => print(Gains.fit(samples(logs, ferro)).text)
        case _ => throw new IOException(Usage)
      }
    catch {
      case refused @ (_: IOException | _: IllegalArgumentException) =>
        System.err.println(s"ferro: ${refused.getMessage}")
        sys.exit(2)
    }
  }

  /** The applications, and a line for each log that was skipped. */
  private def read(locations: Seq[String]): (Seq[Application], Seq[String]) = {
    val logs = locations.flatMap { location =>
      Some(EventLogs.find(location))
        .filter(_.nonEmpty)
        .getOrElse(throw new IOException(s"there is no event log at $location"))
    }
    val results = logs.map { log =>
      val app = new Application
      Try(log.replay(app)) match {
        case Success(_) if app.id.nonEmpty => Right { app.finish(); app }
        case Success(_) => Left(s"${log.path}: no application starts in it")
        case Failure(cause) =>
          Left(
            s"${log.path}: it is damaged, or no event log (${s"${cause.getMessage}".takeWhile(_ != '\n').take(200)})")
      }
    }
    val skipped = results.collect { case Left(line) => line }
    skipped.foreach(line => System.err.println(s"Skipped $line"))
    if (skipped.size == logs.size) throw new IOException("none of the logs could be read")
    (results.collect { case Right(app) => app }, skipped)
  }

  private def report(logs: Seq[String], folder: Path): Unit = {
    val (applications, skipped) = read(logs)
    val findings = new Findings(applications, skipped, Gains.Shipped)
    val files = folder.getFileSystem(EventLogs.hadoopConf)
    files.setWriteChecksum(false)
    Seq(
      "report.html" -> findings.html,
      "AppsRecommendedForBoost.tsv" -> findings.applicationsTsv,
      "UnsupportedOperators.tsv" -> findings.operatorsTsv).foreach { case (name, text) =>
      val out = files.create(new Path(folder, name))
      try out.write(text.getBytes(UTF_8))
      finally out.close()
    }
    println(s"${findings.text}\n\nReport: ${new Path(folder, "report.html")}")
  }

  /** Queries are paired by their description. Those that share one count as one. */
  private def samples(spark: Seq[String], ferro: String): Seq[(QueryProfile, Double)] = {
    def byDescription(logs: Seq[String]) = read(logs)._1.flatMap(_.queries).groupBy(_.description)
    val after = byDescription(Seq(ferro))
    val pairs =
      for ((description, queries) <- byDescription(spark).toSeq; others <- after.get(description))
        yield {
          val millis = queries.flatMap(_.millis).groupBy(_._1).map { case (kind, times) =>
            kind -> times.map(_._2).sum
          }
          QueryProfile(description, millis) -> others.map(_.duration).sum
        }
    if (pairs.isEmpty)
      throw new IOException("no query has the same description in both sets of logs")
    pairs
  }

  private def errors(samples: Seq[(QueryProfile, Double)]): String = {
    def median(error: (Double, Double, Double) => Double) = {
      val all = samples.map { case (query, actual) =>
        error(query.duration, Gains.Shipped.predict(query), actual).abs
      }
      percent(all.sorted.apply(all.size / 2))
    }
    val time = median((_, predicted, actual) => predicted / actual - 1)
    val saving = median((before, predicted, actual) => (before - predicted) / (before - actual) - 1)
    s"Over ${samples.size} queries, the median error is $saving in the time saved and $time in the time that is left."
  }
}
