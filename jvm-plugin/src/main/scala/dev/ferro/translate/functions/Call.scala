package dev.ferro.translate.functions

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.types.DataType

/** A function of the engine's, with the result type of the expression that it stands for. */
final case class Call(
    name: String,
    arguments: Seq[Expression],
    mode: EvalMode.Value = EvalMode.LEGACY) {

  /** As an argument of another call. */
  def as(result: DataType): Expression = Step(name, arguments, mode, result)
}

/** Part of a native form. It is never evaluated by the JVM, which has the original. */
sealed trait NativeOnly extends Unevaluable {
  override def nullable: Boolean = true
}

final case class Step(
    name: String,
    children: Seq[Expression],
    mode: EvalMode.Value,
    dataType: DataType)
    extends Expression
    with NativeOnly {
  override protected def withNewChildrenInternal(newChildren: IndexedSeq[Expression]): Expression =
    copy(children = newChildren)
}

/** The first argument of `transform` or `fold`. */
final case class Body(parameters: Seq[Attribute], child: Expression)
    extends UnaryExpression
    with NativeOnly {
  override def dataType: DataType = child.dataType

  override protected def withNewChildInternal(newChild: Expression): Expression =
    copy(child = newChild)
}

/** An expression of Ferro's own, which is evaluated by the JVM where its native form declines. */
trait HasNativeForm extends CodegenFallback {
  def native: Option[Call]
}
