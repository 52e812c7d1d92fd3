package dev.ferro.translate.functions

import dev.ferro.translate.{Captured, Types}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

object Numbers extends Family {

  /** Newer Sparks keep the digits of a small argument. */
  private val hyperbolic = if (Asinh(Literal(1e-10)).eval() == 1e-10) "" else "plain_"

  private val simple = named(
    Seq(
      "Acos",
      "Asin",
      "Atan",
      "Atan2",
      "Atanh",
      "Exp",
      "Expm1",
      "Log2",
      "Log10",
      "Log1p",
      "Pow",
      "Rint",
      "Sqrt",
      "Factorial",
      "Bin",
      "Conv",
      "ShiftLeft",
      "ShiftRight",
      "ShiftRightUnsigned"
    )
      .map(name => name -> name.toLowerCase(java.util.Locale.ROOT)) ++ Seq(
      "Asinh" -> (hyperbolic + "asinh"),
      "Acosh" -> (hyperbolic + "acosh"),
      "Log" -> "ln",
      "Logarithm" -> "log",
      "ToDegrees" -> "degrees",
      "ToRadians" -> "radians",
      "NormalizeNaNAndZero" -> "normalize",
      "BitwiseAnd" -> "bitwise_and",
      "BitwiseOr" -> "bitwise_or",
      "BitwiseXor" -> "bitwise_xor",
      "BitwiseNot" -> "bitwise_not",
      "BitwiseGet" -> "bit_get",
      "UnscaledValue" -> "reinterpret"
    ): _*)

  private val arithmetic: Table = {
    case e: UnaryPositive => as(e.child)
    case e: BinaryArithmetic if Types.isInterval(e.dataType) && Seq("+", "-").contains(e.symbol) =>
      Call(if (e.symbol == "+") "add" else "subtract", e.children, EvalMode.ANSI)
    case e: Add => modal("add", e)
    case e: Subtract => modal("subtract", e)
    case e: Multiply => modal("multiply", e)
    case e: Divide => modal("divide", e)
    case e: Remainder => modal("remainder", e)
    case e: IntegralDivide if e.left.dataType == LongType => modal("div", e)
    case e: Pmod if e.dataType == IntegerType || e.dataType == LongType => modal("pmod", e)
    case UnaryMinus(child, fails) =>
      Call("negate", Seq(child), ansi(fails || Types.isInterval(child.dataType)))
    case Abs(child, fails) =>
      Call("abs", Seq(child), ansi(fails || Types.isInterval(child.dataType)))
    case e @ Signum(child) if child.dataType == DoubleType => call("signum", e)
    case IsNaN(child) =>
      Call("coalesce", Seq(Call("isnan", Seq(child)).as(BooleanType), Literal.FalseLiteral))
    case e @ BitwiseCount(child) if child.dataType == LongType || child.dataType == BooleanType =>
      call("bit_count", e)
    case e: WidthBucket if e.value.dataType == DoubleType => call("width_bucket", e)
    case Static("BitmapExpressionUtils.bitmapBucketNumber", arguments) =>
      Call("bitmap_bucket_number", arguments)
    case Static("BitmapExpressionUtils.bitmapBitPosition", arguments) =>
      Call("bitmap_bit_position", arguments)
    case Static("BitmapExpressionUtils.bitmapCount", arguments) => Call("bitmap_count", arguments)
  }

  /** From 24 on, Java has its own code for such functions, which rounds otherwise. */
  private val beforeJava24: Table = {
    case e @ (_: Sinh | _: Cosh | _: Tanh) if Runtime.version.feature < 24 =>
      call(e.prettyName.toLowerCase(java.util.Locale.ROOT), e)
  }

  private val rounding: Table = {
    case e @ (_: Ceil | _: Floor) if e.children.head.dataType == LongType => as(e.children.head)
    case e: Ceil if isExact(e.child) => round(e.child, 0, "ceiling")
    case e: Floor if isExact(e.child) => round(e.child, 0, "floor")
    case e: Ceil => Call("ceil", e.children, ansi(Captured.isFlagged(e)))
    case e: Floor => Call("floor", e.children, ansi(Captured.isFlagged(e)))
    case Round(child, IntegerLiteral(places), _) if places >= 0 && isIntegral(child) => as(child)
    case e @ Round(child, IntegerLiteral(places), _)
        if places >= 0 && places <= 18 && child.dataType != FloatType =>
      call("round", e)
    case Round(child, Places(places), _) if isExact(child) => round(child, places, "half_up")
    case BRound(child, Places(places), _) if isExact(child) => round(child, places, "half_even")
    case RoundCeil(child, Places(places)) if isExact(child) => round(child, places, "ceiling")
    case RoundFloor(child, Places(places)) if isExact(child) => round(child, places, "floor")
  }

  private val decimals: Table = {
    case e: MakeDecimal => Call("make_decimal", e.children, ansi(!e.nullOnOverflow))
    case e: CheckOverflow => Call("cast", e.children, ansi(!e.nullOnOverflow))
    case e: CheckOverflowInSum => Call("check_sum", e.children, ansi(!e.nullOnOverflow))
    case e: DecimalDivideWithOverflowCheck if e.nullOnOverflow => call("divide", e)
    case e: DecimalDivideWithOverflowCheck =>
      val sum =
        CheckOverflowInSum(e.left, e.left.dataType.asInstanceOf[DecimalType], false, e.context)
      Call("divide", Seq(sum, e.right), EvalMode.ANSI)
  }

  val table: Table =
    arithmetic.orElse(rounding).orElse(decimals).orElse(beforeJava24).orElse(simple)

  private object Places {
    def unapply(e: Expression): Option[Int] =
      IntegerLiteral.unapply(e).filter(places => places >= -18 && places <= 38)
  }

  private def isExact(e: Expression) = isIntegral(e) || e.dataType.isInstanceOf[DecimalType]

  private def round(value: Expression, places: Int, rule: String) =
    Call("round_exactly", Seq(value, Literal(places), Literal(rule)))
}
