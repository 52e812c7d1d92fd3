package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.adaptive.{LogicalQueryStage, QueryStageExec}
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.types.Decimal

/**
 * A guess at a plan's output, from Parquet footers and from the stages that have run.
 *
 * @param most
 *   a number of rows that filters and keys, whatever they hold, cannot make it pass
 */
final case class Estimate(rows: Double, most: Double, columns: Map[ExprId, Estimate.Column]) {
  import Estimate._

  def column(e: Expression): Column = e match {
    case attribute: Attribute => columns.getOrElse(attribute.exprId, Column())
    case _: Alias | _: Cast => column(e.children.head)
    case _ => Column()
  }

  /** The size of one of Spark's rows of these columns. */
  def width(output: Seq[Expression]): Double = 8 + output.map { e =>
    8 + (if (UnsafeRow.isFixedLength(e.dataType)) 0
         else column(e).width.max(e.dataType.defaultSize.toDouble))
  }.sum

  /** How many values some keys could take before any filter. */
  def domain(keys: Seq[Expression]): Double = {
    val known = keys.distinct.map(column)
    known
      .map(_.values.getOrElse(rows))
      .product
      .min(known.flatMap(_.tableRows).foldLeft(rows)(_ max _))
      .max(1)
  }

  def filter(condition: Expression): Estimate = condition match {
    case And(a, b) => filter(a).filter(b)
    case Or(a, b) => copy(rows = (filter(a).rows + filter(b).rows).min(rows))
    case _: IsNotNull => this
    case Not(inner) => copy(rows = (rows - filter(inner).rows).max(rows / 2))
    case Equality(e, _: Literal) => among(e, 1)
    case In(e, list) => among(e, list.size)
    case InSet(e, set) => among(e, set.size)
    case BinaryComparison(a: Attribute, Number(limit)) if column(a).range.nonEmpty =>
      val (min, max) = column(a).range.get
      val kept = condition match {
        case _: LessThan | _: LessThanOrEqual => (min, max.min(limit))
        case _ => (min.max(limit), max)
      }
      val share = (kept._2 - kept._1 + 1).max(1) / (max - min + 1).max(1)
      Estimate(rows * share, most, columns + (a.exprId -> column(a).copy(range = Some(kept))))
    case _: StringPredicate | _: Like => copy(rows = rows * MatchingStrings)
    case _: DynamicPruning => this
    case _ => copy(rows = rows / 2)
  }

  private def among(e: Expression, values: Int) = {
    val narrowed = Some(e).collect { case a: Attribute =>
      a.exprId -> column(a).copy(kept = Some(values.toDouble))
    }
    Estimate(
      rows * (values * column(e).values.fold(MatchingStrings)(1 / _)).min(1),
      most,
      columns ++ narrowed)
  }

  /** How many groups some keys make. */
  def groups(keys: Seq[Expression]): Double = {
    val (narrowed, others) = keys.distinct.partition(column(_).kept.nonEmpty)
    (narrowed.flatMap(column(_).kept).product * domain(others)).min(domain(keys)).min(rows)
  }

  /** An inner join. The keys of the smaller side are taken to lie among those of the larger. */
  def join(other: Estimate, conjuncts: Seq[Expression]): Estimate = {
    val (keys, rest) = equalities(other, conjuncts)
    val (own, others) = (domain(keys.map(_._1)), other.domain(keys.map(_._2)))
    val smaller = if (rows < other.rows) own.min(rows) else others.min(other.rows)
    val pairs = rows * other.rows / own.min(others).max(smaller).max(1)
    rest.foldLeft(Estimate(pairs.max(1), most * other.most, columns ++ other.columns))(_.filter(_))
  }

  private def equalities(other: Estimate, conjuncts: Seq[Expression]) = {
    def has(side: Estimate, e: Expression) =
      e.references.nonEmpty && e.references.forall(a => side.columns.contains(a.exprId))
    val keys = conjuncts.map(PartialFunction.condOpt(_) {
      case Equality(a, b) if has(this, a) && has(other, b) => (a, b)
      case Equality(a, b) if has(this, b) && has(other, a) => (b, a)
    })
    (keys.flatten, conjuncts.zip(keys).collect { case (conjunct, None) => conjunct })
  }

  private def project(list: Seq[NamedExpression]) =
    copy(columns = list.map(e => e.exprId -> column(e)).toMap)
}

object Estimate extends PredicateHelper {

  /** The share of rows that one string or pattern is taken to match. */
  private val MatchingStrings = 0.1

  /**
   * @param values
   *   how many distinct values the table's column can hold
   * @param kept
   *   how many of them a filter lists
   */
  final case class Column(
      range: Option[(Double, Double)] = None,
      values: Option[Double] = None,
      tableRows: Option[Double] = None,
      width: Double = 0,
      kept: Option[Double] = None)

  private object Number {
    def unapply(e: Expression): Option[Double] = PartialFunction.condOpt(e) {
      case Literal(number: java.lang.Number, _) => number.doubleValue
      case Literal(decimal: Decimal, _) => decimal.toJavaBigDecimal.unscaledValue.doubleValue
    }
  }

  /** `None` where some source is neither Parquet nor a stage that has run. */
  def of(plan: LogicalPlan): Option[Estimate] = plan match {
    case table: LogicalRelation =>
      Some(table.relation)
        .collect { case files: HadoopFsRelation => files }
        .flatMap(TableStatistics.of(_, table.stats.sizeInBytes))
        .map { known =>
          val columns = table.output.map { attribute =>
            val range = known.ranges.get(attribute.name)
            val values = range.map { case (min, max) => (max - min + 1).min(known.rows).max(1) }
            attribute.exprId -> Column(
              range,
              values,
              Some(known.rows),
              known.widths.getOrElse(attribute.name, 0))
          }
          Estimate(known.rows, known.rows, columns.toMap)
        }
    case stage: LogicalQueryStage => ofStage(stage)
    case Filter(condition, child) => of(child).map(_.filter(condition))
    case Project(list, child) => of(child).map(_.project(list))
    case aggregate: Aggregate =>
      of(aggregate.child).map { input =>
        input
          .copy(rows = input.groups(aggregate.groupingExpressions))
          .project(aggregate.aggregateExpressions)
      }
    case join: Join =>
      for (left <- of(join.left); right <- of(join.right)) yield {
        val inner = left.join(right, join.condition.toSeq.flatMap(splitConjunctivePredicates))
        join.joinType match {
          case _: InnerLike => inner
          case LeftSemi => left.copy(rows = left.rows.min(inner.rows))
          case LeftExistence(_) => left
          case LeftOuter =>
            inner.copy(rows = inner.rows.max(left.rows), most = Double.PositiveInfinity)
          case _ =>
            inner.copy(
              rows = inner.rows.max(left.rows + right.rows),
              most = Double.PositiveInfinity)
        }
      }
    case union: Union =>
      Some(union.children.map(of)).filter(_.forall(_.nonEmpty)).map(_.flatten).map { parts =>
        parts.head.copy(rows = parts.map(_.rows).sum, most = parts.map(_.most).sum)
      }
    case _: Window | _: WindowGroupLimit | _: Sort | _: RepartitionOperation =>
      of(plan.children.head).map(_.project(plan.output))
    case _ => None
  }

  private def ofStage(stage: LogicalQueryStage): Option[Estimate] = {
    val guess = of(stage.logicalPlan)
    val measured = stage.physicalPlan match {
      case exchange: QueryStageExec => exchange.computeStats()
      case _ => None
    }
    val exact = for (stats <- measured; count <- stats.rowCount) yield {
      val rows = count.toDouble
      val unknown = Estimate(rows, rows, stage.output.map(_.exprId -> Column()).toMap)
      val estimate = guess.fold(unknown)(_.copy(rows = rows, most = rows))
      // What the rows hold beyond the guess is put down to their values of variable length.
      val variable = stage.output.filterNot(column => UnsafeRow.isFixedLength(column.dataType))
      val width =
        (stats.sizeInBytes.toDouble / rows.max(1) - 8 * (stage.output.size + 1)) / variable.size
          .max(1)
      estimate.copy(columns =
        estimate.columns ++ variable.map(a => a.exprId -> estimate.column(a).copy(width = width)))
    }
    exact.orElse(guess)
  }
}
