package dev.ferro.rewrite

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}
import org.apache.spark.sql.ferro.Shims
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

  /** Whether a sum has room for more of these values than any table holds. */
  def sumsSafely(dataType: DataType): Boolean = dataType match {
    case decimal: DecimalType => decimal.precision + 10 <= DecimalType.MAX_PRECISION
    case other => other.isInstanceOf[NumericType] && other != LongType
  }

  private def isAnsi(e: Expression) = Shims.evalMode(e).contains(EvalMode.ANSI)

  private def isHarmless(expression: Expression) = expression match {
    case _: Attribute | _: Literal | _: Alias | _: And | _: Or | _: Not | _: BinaryComparison =>
      true
    case _: In | _: InSet | _: IsNull | _: IsNotNull | _: Coalesce | _: CaseWhen | _: If => true
    case _: DateAdd | _: DateSub | _: Year | _: Substring | _: Upper | _: Lower => true
    case _: StringPredicate | _: UnscaledValue | _: AggregateExpression | _: Count | _: Min |
        _: Max =>
      true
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
