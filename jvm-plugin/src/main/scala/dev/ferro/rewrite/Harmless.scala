package dev.ferro.rewrite

import dev.ferro.translate.Captured
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}
import org.apache.spark.sql.types._

/** Expressions that may see more rows or fewer: they neither raise nor have state. */
object Harmless {
  def apply(expression: Expression): Boolean = !expression.exists(!isHarmless(_))

  /**
   * Spark computes a projection late on the side of a join that it streams, and that may change.
   */
  def input(plan: LogicalPlan): Boolean = plan match {
    case Project(list, _) => list.forall(apply)
    case _ => true
  }

  /**
   * Whether a plan is known to be able to raise. That is far narrower than not being harmless,
   * except under ANSI rules.
   */
  def mayRaise(plan: LogicalPlan): Boolean = plan.exists(_.expressions.exists(_.exists {
    case _: RaiseError | _: UserDefinedExpression => true
    case e => plan.conf.ansiEnabled && !isHarmless(e) && !isStructural(e)
  }))

  private def isStructural(e: Expression) = e match {
    case _: SubqueryExpression | _: DynamicPruning | _: BloomFilterMightContain => true
    case _: SortOrder | _: WindowExpression | _: WindowSpecDefinition | _: WindowFrame => true
    case _: SpecialFrameBoundary | _: AggregateWindowFunction | _: KnownFloatingPointNormalized =>
      true
    case _ => false
  }

  /** Whether a sum has room for more of these values than any table holds. */
  def sumsSafely(dataType: DataType): Boolean = dataType match {
    case decimal: DecimalType => decimal.precision + 10 <= DecimalType.MAX_PRECISION
    case other => other.isInstanceOf[NumericType] && other != LongType
  }

  private def isAnsi(e: Expression) = Captured.evalMode(e).contains(EvalMode.ANSI)

  private def isHarmless(expression: Expression) = expression match {
    case _: Attribute | _: Literal | _: Alias | _: And | _: Or | _: Not | _: BinaryComparison =>
      true
    case _: In | _: InSet | _: IsNull | _: IsNotNull | _: Coalesce | _: CaseWhen | _: If => true
    case _: DateAdd | _: DateSub | _: Year | _: Substring | _: Upper | _: Lower => true
    case _: StringPredicate | _: UnscaledValue | _: AggregateExpression | _: Count | _: Min |
        _: Max =>
      true
    case _: Month | _: DayOfMonth | _: Length | _: String2TrimExpression | _: Concat => true
    case _: HashExpression[_] | _: GetStructField | _: NormalizeNaNAndZero => true
    case Like(_, Literal(pattern, _), escape) => !String.valueOf(pattern).contains(escape)
    case made: MakeDecimal => made.nullOnOverflow
    case e @ (_: Sum | _: Average) =>
      e.dataType.isInstanceOf[NumericType] && (!isAnsi(e) || sumsSafely(e.children.head.dataType))
    case cast: Cast => !isAnsi(cast) || Cast.canUpCast(cast.child.dataType, cast.dataType)
    case e: BinaryArithmetic if e.dataType.isInstanceOf[NumericType] =>
      val fits = e.dataType match {
        case decimal: DecimalType => decimal.precision < DecimalType.MAX_PRECISION
        case other => other == DoubleType
      }
      !isAnsi(e) || fits && (e match {
        case _: Add | _: Subtract | _: Multiply => true
        case Divide(_, Literal(divisor: Decimal, _), _) => !divisor.isZero
        case _ => false
      })
    case _ => false
  }
}
