package dev.ferro.translate

import dev.ferro.translate.functions.{Call, HasNativeForm}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, Literal}
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types.{DataType, StructType}

/**
 * The result of one of Spark's imperative aggregates, from its buffer: bytes or a struct. Where
 * that depends on the order of a JVM collection or on Spark's tables, the JVM computes it, once for
 * each group.
 */
final case class Finish(aggregate: Finish.Function, children: Seq[Expression])
    extends Expression
    with HasNativeForm {
  @transient private lazy val function = aggregate.function.withNewMutableAggBufferOffset(0)

  override def dataType: DataType = aggregate.function.dataType
  override def nullable: Boolean = true
  override def prettyName: String = aggregate.function.prettyName

  override def eval(input: InternalRow): Any = function match {
    case typed: TypedImperativeAggregate[_] =>
      finish(typed, children.head.eval(input).asInstanceOf[Array[Byte]])
    case other => other.eval(children.head.eval(input).asInstanceOf[InternalRow])
  }

  private def finish[T](typed: TypedImperativeAggregate[T], buffer: Array[Byte]) =
    typed.eval(typed.merge(typed.createAggregationBuffer(), typed.deserialize(buffer)))

  override def native: Option[Call] = PartialFunction.condOpt(aggregate.function) {
    case _: BloomFilterAggregate => Call("bloom_filter_or_null", children)
    case _: CollectList =>
      Call(
        "field",
        Seq(Call("reinterpret", children).as(new StructType().add("list", dataType)), Literal(0)))
    case Percentile(value, fractions, _, _, _, false) if Types.isPlain(value.dataType) =>
      val all = fractions.eval() match {
        case array: ArrayData => array.toDoubleArray().toSeq
        case one => Seq(one)
      }
      Call("percentile", (children :+ Literal(null, value.dataType)) ++ all.map(Literal(_)))
  }

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[Expression]): Expression =
    copy(children = newChildren)
}

object Finish {

  /** Keeps the aggregate's own arguments from passing for the expression's. */
  final case class Function(function: ImperativeAggregate)
}
