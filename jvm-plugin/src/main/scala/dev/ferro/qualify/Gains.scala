package dev.ferro.qualify

import java.util.Properties

/** For each kind of work, how many times as fast Ferro does it. */
final case class Gains(byKind: Map[String, Double]) {

  /** A query's expected time on Ferro. */
  def predict(query: QueryProfile): Double =
    query.millis.map { case (kind, millis) => millis / byKind.getOrElse(kind, 1.0) }.sum

  def text: String = byKind.toSeq.sorted.map { case (kind, gain) =>
    s"$kind=${(gain * 100).round / 100.0}\n"
  }.mkString
}

object Gains {

  /** The time in which a query runs no stage. */
  val Planning = "planning"
  val Unchanged = "unchanged"

  lazy val Shipped: Gains = {
    val gains = new Properties
    gains.load(getClass.getResourceAsStream("gains.properties"))
    val kinds = gains.stringPropertyNames.toArray(Array.empty[String])
    Gains(kinds.map(kind => kind -> gains.getProperty(kind).toDouble).toMap)
  }

  /** How strongly a kind is drawn to the gain of all, in queries' worth of evidence. */
  private val Prior = 0.05

  /**
   * The gains with the least squared error in the logarithm of the time, given each query's profile
   * on Spark and its time on Ferro.
   */
  def fit(samples: Seq[(QueryProfile, Double)]): Gains = {
    val kinds = samples.flatMap(_._1.millis.keys).distinct.filter(_ != Unchanged)
    val overall = samples.map(_._1.duration).sum / samples.map(_._2).sum
    (1 to 2000).foldLeft(Gains(kinds.map(_ -> overall).toMap)) { (gains, _) =>
      val predicted = samples.map(sample => gains.predict(sample._1))
      Gains(gains.byKind.map { case (kind, gain) =>
        val slope = samples.zip(predicted).map { case ((query, actual), time) =>
          math.log(time / actual) * query.millis.getOrElse(kind, 0.0) / gain / time
        }
        kind -> gain * math.exp(
          (slope.sum - Prior * math.log(gain / overall)) / (samples.size + Prior))
      })
    }
  }
}
