package dev.ferro.translate.functions

import dev.ferro.translate.Types
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

/** Comparisons, conditions and hashes. */
object Logic extends Family {

  /** These need nothing of their arguments' types. */
  val anyType: Table = {
    case Alias(child, _) => as(child)
    case tagged: TaggingExpression => as(tagged.child)
    case DynamicPruningExpression(child) => as(child)
    case cast: Cast
        if DataType.equalsStructurally(
          cast.child.dataType,
          cast.dataType,
          ignoreNullability = true) =>
      as(cast.child)
    case cast: Cast if cast.child.dataType == NullType && cast.child.foldable =>
      as(Literal(null, cast.dataType))
    case If(condition, yes, no) => as(CaseWhen(Seq(condition -> yes), no))
    case e: IsNull => call("is_null", e)
    case e: IsNotNull => call("is_not_null", e)
    case e: Coalesce => call("coalesce", e)
    case e: CreateNamedStruct if e.valExprs.nonEmpty => Call("struct", e.valExprs)
    case e: GetStructField => Call("field", Seq(e.child, Literal(e.ordinal)))
    case e: And => Call("and", operands(e) { case And(a, b) => (a, b) })
    case e: Or => Call("or", operands(e) { case Or(a, b) => (a, b) })
  }

  val table: Table = named("Not" -> "not", "Greatest" -> "greatest", "Least" -> "least").orElse {
    case e: EqualTo => comparison(e, "equal", "equal")
    case e: LessThan => comparison(e, "lt", "gt")
    case e: LessThanOrEqual => comparison(e, "lte", "gte")
    case e: GreaterThan => comparison(e, "gt", "lt")
    case e: GreaterThanOrEqual => comparison(e, "gte", "lte")
    case EqualNullSafe(a, b) if Seq(a, b).forall(isRepeatable) =>
      as(Coalesce(Seq(EqualTo(a, b), And(IsNull(a), IsNull(b)))))
    case e @ In(value, list)
        if list.nonEmpty && Types.isComparable(value.dataType) && list.forall(isLiteral) =>
      call("in", e)
    case In(value, list) if list.nonEmpty && list.size < 50 && isRepeatable(value) =>
      Call("or", list.map(EqualTo(value, _)))
    case InSet(child, values)
        if Types.isComparable(child.dataType) && !Types.hasFloats(child.dataType) =>
      as(In(child, values.toSeq.map(Literal(_, child.dataType))))
    case NaNvl(value, other) if isRepeatable(value) => as(If(IsNaN(value), other, value))
    case AtLeastNNonNulls(least, values) if values.forall(isRepeatable) =>
      val present = values.map(value =>
        if (Seq(FloatType, DoubleType).contains(value.dataType))
          And(IsNotNull(value), Not(IsNaN(value)))
        else IsNotNull(value))
      val counts = Step("array", present, EvalMode.LEGACY, ArrayType(BooleanType))
      Call(
        "gte",
        Seq(
          Call("size", Seq(Call("array_select", Seq(counts, counts)).as(counts.dataType)))
            .as(IntegerType),
          Literal(least)))
    case Murmur3Hash(children, seed) if children.nonEmpty =>
      Call("murmur3", children :+ Literal(seed))
    case XxHash64(children, seed) if children.nonEmpty =>
      Call("xxhash64", children :+ Literal(seed))
    case BloomFilterMightContain(filter @ NonNullLiteral(_, _), value) =>
      Call("might_contain", Seq(value, filter))
  }

  /** Bytes that order as a nested value does, or any other value as it is. */
  def ordered(e: Expression): Expression =
    if (Types.isComparable(e.dataType)) e else Call("sort_key", Seq(e)).as(BinaryType)

  private def isLiteral(e: Expression) = e match {
    case literal: Literal => Types.isExpressible(literal)
    case _ => false
  }

  /** Whether it may be evaluated twice, at no great cost. */
  def isRepeatable(e: Expression): Boolean =
    e.collect { case node => node }.size < 8 && !e.exists(_.isInstanceOf[UserDefinedExpression])

  /** A literal goes on the right, where the scan looks for it. */
  private def comparison(e: BinaryComparison, name: String, mirrored: String) =
    if (!Types.isComparable(e.left.dataType))
      Call(name, Seq(Call("order", e.children).as(ByteType), Literal(0: Byte)))
    else if (isLiteral(e.left)) Call(mirrored, e.children.reverse)
    else Call(name, e.children)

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
