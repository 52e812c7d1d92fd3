package dev.ferro.translate

import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression}

/** Reads fields of Spark's nodes that differ in name or place between its versions. */
object Captured {

  /** The mode that an expression took from the settings when it was made. */
  def evalMode(expression: Expression): Option[EvalMode.Value] = expression.productIterator
    .map {
      case context: Product if context.productPrefix == "NumericEvalContext" =>
        context.productElement(0)
      case field => field
    }
    .collectFirst { case mode: EvalMode.Value @unchecked => mode }

  /** A node's only boolean field, if this Spark has given it one. */
  def flag(node: Product): Option[Boolean] = node.productIterator.collectFirst {
    case flag: Boolean => flag
  }

  def isFlagged(node: Product): Boolean = flag(node).contains(true)
}
