package dev.ferro.rewrite

import dev.ferro.translate.Captured
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan}
import org.apache.spark.sql.types._

/**
 * An aggregate as one over finer groups, and one that combines those. The second gives the same
 * values and types, also if it sees a finer group several times.
 */
final case class TwoLevels(
    original: Aggregate,
    partials: Seq[Alias],
    results: Seq[NamedExpression]) {
  def arguments: AttributeSet = AttributeSet(partials)

  def first(keys: Seq[Attribute], child: LogicalPlan): Aggregate =
    Aggregate(keys, keys ++ partials, child)

  /** What the second level reads besides the first one's results. */
  def grouping: AttributeSet = AttributeSet(original.groupingExpressions)

  def second(child: LogicalPlan): Aggregate =
    original.copy(aggregateExpressions = results, child = child)
}

object TwoLevels {

  /** `None` if a result could depend on the order of the rows, or an argument could raise. */
  def of(aggregate: Aggregate): Option[TwoLevels] = {
    val calls = aggregate.aggregateExpressions.flatMap(_.collect { case call: AggregateExpression =>
      call
    })
    val splits = calls.map(call => call.resultId -> split(call)).toMap
    if (splits.values.exists(_.isEmpty) || !aggregate.deterministic) None
    else {
      val results = aggregate.aggregateExpressions.map(_.transformUp {
        case call: AggregateExpression => splits(call.resultId).get._2
      })
      Some(
        TwoLevels(
          aggregate,
          calls.map(_.resultId).distinct.flatMap(splits(_).get._1),
          results.map(_.asInstanceOf[NamedExpression])))
    }
  }

  private def split(call: AggregateExpression): Option[(Seq[Alias], Expression)] = {
    def partial(function: AggregateFunction) =
      Alias(function.toAggregateExpression(false, call.filter), function.prettyName)()
    def total(part: Alias) = Sum(part.toAttribute).toAggregateExpression()
    def one(combine: Alias => Expression) = {
      val part = partial(call.aggregateFunction)
      (Seq(part), combine(part))
    }
    def isFloat(e: Expression) = e.dataType == FloatType || e.dataType == DoubleType
    Some(call.aggregateFunction).filter(_ => !call.isDistinct && Harmless(call)).collect {
      case _: Count => one(part => Coalesce(Seq(total(part), Literal(0L))))
      case Min(value) if !isFloat(value) =>
        one(part => Min(part.toAttribute).toAggregateExpression())
      case Max(value) if !isFloat(value) =>
        one(part => Max(part.toAttribute).toAggregateExpression())
      case sum: Sum if sum.dataType == LongType && !Captured.evalMode(sum).contains(EvalMode.TRY) =>
        one(part => sum.copy(part.toAttribute).toAggregateExpression())
      case sum: Sum
          if sum.dataType.isInstanceOf[DecimalType] && Harmless.sumsSafely(sum.child.dataType) =>
        one(part => Cast(total(part), sum.dataType, None, EvalMode.LEGACY))
      // Spark adds these as doubles, which is exact until the sum passes 2^53.
      case average: Average
          if Seq(ByteType, ShortType, IntegerType).contains(average.child.dataType) =>
        val (sum, count) = (partial(Sum(average.child)), partial(Count(average.child)))
        def double(part: Alias) = Cast(total(part), DoubleType, None, EvalMode.LEGACY)
        (
          Seq(sum, count),
          Divide(
            double(sum),
            If(EqualTo(double(count), Literal(0.0)), Literal(null, DoubleType), double(count))))
    }
  }
}
