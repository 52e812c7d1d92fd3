package dev.ferro.translate

import dev.ferro.translate.Types.{isComparable, isPlain}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.catalyst.util.CharVarcharCodegenUtils
import org.apache.spark.sql.ferro.Shims
import org.apache.spark.sql.types._

/** A function of the engine's, with the result type of the expression that it stands for. */
final case class Call(
    name: String,
    arguments: Seq[Expression],
    mode: EvalMode.Value = EvalMode.LEGACY)

/**
 * The table of native scalar functions. An expression that no row matches is evaluated by the JVM.
 *
 * A row must evaluate every child that Spark evaluates, so that it meets every error that Spark
 * would. It may evaluate more: after an error, the JVM decides.
 */
object Functions {
  private type Table = PartialFunction[Expression, Call]

  def call(expression: Expression): Option[Call] = {
    val types = expression.dataType +: expression.children.map(_.dataType)
    anyType
      .orElse(if (types.forall(isComparable)) comparisons else PartialFunction.empty)
      .orElse(if (types.forall(isPlain)) plain else PartialFunction.empty)
      .lift(expression)
  }

  /** An expression that is native as another. */
  val equivalent: PartialFunction[Expression, Expression] = {
    case Alias(child, _) => child
    case tagged: TaggingExpression => tagged.child
    case positive: UnaryPositive => positive.child
    case DynamicPruningExpression(child) => child
    case cast: Cast if cast.child.dataType == cast.dataType => cast.child
    case cast: Cast if cast.child.dataType == NullType && cast.child.foldable =>
      Literal(null, cast.dataType)
    case ToPrettyString(child, zone)
        if isPlain(child.dataType) && child.dataType != BinaryType && isNativeCast(
          child.dataType,
          StringType,
          EvalMode.ANSI) =>
      Coalesce(Seq(Cast(child, StringType, zone, EvalMode.ANSI), Literal("NULL")))
    case If(condition, yes, no) => CaseWhen(Seq(condition -> yes), no)
    case EqualNullSafe(a, b) if isComparable(a.dataType) && Seq(a, b).forall(isCheap) =>
      Coalesce(Seq(EqualTo(a, b), And(IsNull(a), IsNull(b))))
    case InSet(child, values)
        if isComparable(child.dataType) && !Seq(FloatType, DoubleType).contains(child.dataType) =>
      In(child, values.toSeq.map(Literal(_, child.dataType)))
    case Round(child, IntegerLiteral(places), _) if places >= 0 && isIntegral(child.dataType) =>
      child
  }

  private val anyType: Table = {
    case e: IsNull => plainCall("is_null", e)
    case e: IsNotNull => plainCall("is_not_null", e)
    case e: Coalesce => plainCall("coalesce", e)
    case e: CreateNamedStruct if e.valExprs.nonEmpty => Call("struct", e.valExprs)
    case e: And => Call("and", operands(e) { case And(a, b) => (a, b) })
    case e: Or => Call("or", operands(e) { case Or(a, b) => (a, b) })
  }

  private val comparisons: Table = {
    case e: EqualTo => comparison(e, "equal", "equal")
    case e: LessThan => comparison(e, "lt", "gt")
    case e: LessThanOrEqual => comparison(e, "lte", "gte")
    case e: GreaterThan => comparison(e, "gt", "lt")
    case e: GreaterThanOrEqual => comparison(e, "gte", "lte")
    case e @ In(_, list) if list.nonEmpty && list.forall(isLiteral) => plainCall("in", e)
    case Murmur3Hash(children, seed) if children.nonEmpty =>
      Call("murmur3", children :+ Literal(seed))
    case XxHash64(children, seed) if children.nonEmpty =>
      Call("xxhash64", children :+ Literal(seed))
  }

  private val arithmetic: Table = {
    case e: Add => modal("add", e)
    case e: Subtract => modal("subtract", e)
    case e: Multiply => modal("multiply", e)
    case e: Divide => modal("divide", e)
    case e: Remainder => modal("remainder", e)
    case e: IntegralDivide if e.left.dataType == LongType => modal("div", e)
    case e: Pmod if e.dataType == IntegerType || e.dataType == LongType => modal("pmod", e)
    case UnaryMinus(child, fails) => Call("negate", Seq(child), EvalMode.fromBoolean(fails))
    case Abs(child, fails) => Call("abs", Seq(child), EvalMode.fromBoolean(fails))
    case e: Sqrt => plainCall("sqrt", e)
    case e @ Ceil(child) if child.dataType == DoubleType => plainCall("ceil", e)
    case e @ Floor(child) if child.dataType == DoubleType => plainCall("floor", e)
    case e @ Round(child, IntegerLiteral(places), _)
        if places >= 0 && places <= 18 && child.dataType != FloatType =>
      plainCall("round", e)
    case e: NormalizeNaNAndZero => plainCall("normalize", e)
    case e: Not => plainCall("not", e)
    case e: BitwiseAnd => plainCall("bitwise_and", e)
    case e: BitwiseOr => plainCall("bitwise_or", e)
    case e: BitwiseXor => plainCall("bitwise_xor", e)
    case e: BitwiseNot => plainCall("bitwise_not", e)
    case e: ShiftLeft => plainCall("shiftleft", e)
    case e: ShiftRight => plainCall("shiftright", e)
    case e: ShiftRightUnsigned => plainCall("shiftrightunsigned", e)
  }

  private val decimals: Table = {
    case e: UnscaledValue => plainCall("unscaled_value", e)
    case e: MakeDecimal => Call("make_decimal", e.children, EvalMode.fromBoolean(!e.nullOnOverflow))
    case e: CheckOverflow => Call("cast", e.children, EvalMode.fromBoolean(!e.nullOnOverflow))
    case e: CheckOverflowInSum =>
      Call("check_sum", e.children, EvalMode.fromBoolean(!e.nullOnOverflow))
    case e: DecimalDivideWithOverflowCheck if e.nullOnOverflow => plainCall("divide", e)
    case e: DecimalDivideWithOverflowCheck =>
      val sum =
        CheckOverflowInSum(e.left, e.left.dataType.asInstanceOf[DecimalType], false, e.context)
      Call("divide", Seq(sum, e.right), EvalMode.ANSI)
  }

  private val strings: Table = {
    case e @ Length(child) if child.dataType == StringType => plainCall("length", e)
    case e: Substring if e.dataType == StringType => plainCall("substring", e)
    case e: Concat if e.children.nonEmpty => plainCall("concat", e)
    case e: Upper => plainCall("upper", e)
    case e: Lower => plainCall("lower", e)
    case e @ StringTrim(_, None) => plainCall("trim", e)
    case e @ StringTrimLeft(_, None) => plainCall("ltrim", e)
    case e @ StringTrimRight(_, None) => plainCall("rtrim", e)
    case e: StartsWith => plainCall("starts_with", e)
    case e: EndsWith => plainCall("ends_with", e)
    case e: Contains => plainCall("contains", e)
    case Like(text, StringLiteral(pattern), escape)
        if pattern.contains('%') && !pattern.exists(Set('_', '\ufffd', escape)) =>
      Call("like", text +: pattern.split("%", -1).toSeq.map(Literal(_)))
    case e: StaticInvoke
        if e.staticObject == classOf[
          CharVarcharCodegenUtils] && e.functionName == "readSidePadding" =>
      Call("read_side_padding", e.arguments)
  }

  private val dates: Table = {
    case e: DateAdd if e.days.dataType == IntegerType => plainCall("add", e)
    case e: DateSub if e.days.dataType == IntegerType => plainCall("subtract", e)
    case e: DateDiff => plainCall("subtract", e)
    case e: Year => plainCall("year", e)
    case e: Quarter => plainCall("quarter", e)
    case e: Month => plainCall("month", e)
    case e: DayOfMonth => plainCall("day", e)
    case e: DayOfYear => plainCall("dayofyear", e)
    case e: DayOfWeek => plainCall("dayofweek", e)
    case e: WeekOfYear => plainCall("weekofyear", e)
  }

  private val others: Table = {
    case e: Cast if isNativeCast(e.child.dataType, e.dataType, e.evalMode) => modal("cast", e)
    case BloomFilterMightContain(filter @ NonNullLiteral(_, _), value) =>
      Call("might_contain", Seq(value, filter))
  }

  private val plain = Seq(arithmetic, decimals, strings, dates, others).reduce(_ orElse _)

  private def isNativeCast(from: DataType, to: DataType, mode: EvalMode.Value): Boolean =
    (from, to) match {
      case (StringType | BinaryType, StringType | BinaryType) => true
      case (StringType, _) => isIntegral(to) || to == DateType
      case (decimal: DecimalType, StringType) => decimal.scale <= 6 || mode == EvalMode.ANSI
      case (_, StringType) =>
        isIntegral(from) || Seq(DoubleType, DateType, BooleanType).contains(from)
      case (FloatType | DoubleType, decimal: DecimalType) => decimal.scale <= 12
      case (BooleanType, _: DecimalType) | (_: DecimalType, FloatType) => false
      case (_: NumericType | BooleanType, _: NumericType | BooleanType) => true
      case _ => false
    }

  def isIntegral(dataType: DataType): Boolean =
    Seq(ByteType, ShortType, IntegerType, LongType).contains(dataType)

  private def isLiteral(e: Expression) = e match {
    case literal: Literal => Types.isExpressible(literal)
    case _ => false
  }

  /** Whether evaluating it twice costs next to nothing. */
  private def isCheap(e: Expression) =
    e.children.forall(_.children.isEmpty) && !e.isInstanceOf[UserDefinedExpression]

  private def plainCall(name: String, e: Expression) = Call(name, e.children)

  private def modal(name: String, e: Expression) = Call(name, e.children, Shims.evalMode(e).get)

  /** A literal goes on the right, where the scan looks for it. */
  private def comparison(e: BinaryComparison, name: String, mirrored: String) =
    if (isLiteral(e.left)) Call(mirrored, e.children.reverse) else plainCall(name, e)

  /** A chain's operands from left to right, without recursion however long it is. */
  private def operands(chain: Expression)(
      split: PartialFunction[Expression, (Expression, Expression)]) = {
    var found = List.empty[Expression]
    var pending = List(chain)
    while (pending.nonEmpty) {
      pending = split.lift(pending.head) match {
        case Some((left, right)) => right :: left :: pending.tail
        case None =>
          found ::= pending.head
          pending.tail
      }
    }
    found
  }
}
