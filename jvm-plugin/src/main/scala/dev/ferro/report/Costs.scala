package dev.ferro.report

import java.util.IdentityHashMap

import scala.util.Try

import org.apache.spark.scheduler.StageInfo

/** A finished stage's accumulators by id, and its own figures by name. */
final case class StageRun(values: Map[Long, Long], totals: Map[String, Long]) {
  def total(name: String): Long = totals.getOrElse(s"internal.metrics.$name", 0L)
  def millis: Long = total("executorRunTime")
}

object StageRun {
  def of(stage: StageInfo): StageRun = {
    val known = for {
      info <- stage.accumulables.values.toSeq
      value <- info.value.flatMap(value => Try(value.toString.toLong).toOption)
    } yield (info, value)
    val (own, others) = known.partition(_._1.name.exists(_.startsWith("internal.metrics.")))
    StageRun(
      others.map(pair => pair._1.id -> pair._2).toMap,
      own.map(pair => pair._1.name.get -> pair._2).toMap)
  }
}

/**
 * Divides a query's task time among its operators. Ferro's measure their own. Spark's do not, so
 * they share the rest of their stage's by the rows that they handle.
 */
final class Costs(root: PlanNode, stages: Seq[StageRun]) {
  import Costs._

  private val values = stages.flatMap(_.values).toMap

  def metric(node: PlanNode, name: String): Option[Long] =
    node.metrics.find(_.name == name).flatMap(metric => values.get(metric.id))

  def rows(node: PlanNode): Option[Long] =
    metric(node, "number of output rows").orElse(metric(node, "shuffle records written"))

  private def rowsOut(node: PlanNode): Long = rows(node).getOrElse(node.children.map(rowsOut).sum)

  private def weight(node: PlanNode): Double =
    (rowsOut(node).max(node.children.map(rowsOut).sum) + 1.0) * (if (isPython(node)) PythonWeight
                                                                 else 1)

  /** The nodes that run in one stage: from the root or an exchange, down to the next exchanges. */
  private val pieces: Seq[Seq[PlanNode]] = {
    def starts(node: PlanNode) = node.name.matches("(Ferro)?(Broadcast)?Exchange|Subquery")
    def piece(node: PlanNode): Seq[PlanNode] =
      node +: node.children.filterNot(starts).flatMap(piece)
    (root +: root.flatten(starts).map(_._1).filter(_ ne root)).map(piece)
  }

  /**
   * The reader of a shuffle updates most of its metrics, so those do not tell the writer's stage.
   */
  private val pieceOfMetric = (for {
    (piece, number) <- pieces.zipWithIndex
    node <- piece
    metric <- node.metrics if !node.name.endsWith("Exchange") || metric.name.endsWith(" written")
  } yield metric.id -> number).toMap

  private val shares = new IdentityHashMap[PlanNode, Double]
  stages.groupBy(_.values.keys.flatMap(pieceOfMetric.get).foldLeft(0)(_ max _)).foreach {
    case (number, runs) =>
      val (timed, others) =
        pieces(number).filter(_.verdict.nonEmpty).partition(_.name.startsWith("Ferro"))
      timed.foreach(node => shares.put(node, metric(node, "time").getOrElse(0L) / 1e6))
      val rest = (runs.map(_.millis).sum - timed.map(shares.get).sum).max(0)
      val all = others.map(weight).sum
      others.foreach(node => shares.put(node, rest * weight(node) / all))
  }

  def millis(node: PlanNode): Double = shares.getOrDefault(node, 0.0)
}

object Costs {

  /** About how many times as long as one of Spark's operators Python takes for a row. */
  private val PythonWeight = 20

  def isPython(node: PlanNode): Boolean = node.name.matches(".*(Python|Pandas|InArrow).*")
}
