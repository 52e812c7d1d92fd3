package dev.ferro.translate.functions

import dev.ferro.translate.{Captured, Types}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.types._

/**
 * Rows of the table of native functions. An expression that no row matches is evaluated by the JVM.
 *
 * A row must evaluate every child that Spark evaluates, so that it meets every error that Spark
 * would. It may evaluate more: after an error, the JVM decides.
 */
trait Family {
  type Table = PartialFunction[Expression, Call]

  /** Is asked only about expressions whose types the engine knows. */
  def table: Table

  /** For each expression's class, the function that takes its children as they are. */
  protected def named(names: (String, String)*): Table = {
    val byClass = names.toMap
    Function.unlift((e: Expression) => byClass.get(e.getClass.getSimpleName).map(call(_, e)))
  }

  protected def call(name: String, e: Expression): Call = Call(name, e.children)

  protected def modal(name: String, e: Expression): Call =
    Call(name, e.children, Captured.evalMode(e).get)

  protected def ansi(fails: Boolean): EvalMode.Value = EvalMode.fromBoolean(fails)

  /** For an expression that is native as another. */
  protected def as(e: Expression): Call = Call(Functions.Identity, Seq(e))

  protected def cast(e: Expression, to: DataType): Expression =
    Cast(e, to, Some("UTC"), EvalMode.LEGACY)

  /** The same bits as another type. */
  protected def bits(e: Expression, to: DataType): Expression = Call("reinterpret", Seq(e)).as(to)

  /** Arithmetic on longs that leaves an overflow to the JVM. */
  protected def exact(name: String, a: Expression, b: Expression): Expression =
    Call(name, Seq(a, b), EvalMode.ANSI).as(LongType)

  /** Null where `source` is, and else `value`. */
  protected def unlessNull(source: Expression, value: Expression): Expression = CaseWhen(
    Seq(IsNotNull(source) -> value))

  protected def isIntegral(e: Expression): Boolean = Types.isIntegral(e.dataType)

  protected def isText(e: Expression): Boolean = e.dataType == StringType

  /** A string literal that is valid UTF-8. */
  protected object Text {
    def unapply(e: Expression): Option[String] =
      StringLiteral.unapply(e).filterNot(_.contains('\ufffd'))
  }

  /** A call of one of Spark's static methods, by its class's simple name and its own. */
  protected object Static {
    def unapply(e: Expression): Option[(String, Seq[Expression])] = PartialFunction.condOpt(e) {
      case call: StaticInvoke =>
        (
          s"${call.staticObject.getSimpleName.stripSuffix("$")}.${call.functionName}",
          call.arguments)
    }
  }
}
