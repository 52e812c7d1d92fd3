package dev.ferro.translate.functions

import dev.ferro.translate.Types
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.ferro.Shims

/** The table of native scalar functions. `functions.txt` has an example of each. */
object Functions {

  /** Stands for its one argument. */
  val Identity = "identity"

  private val families = Seq(Logic, Numbers, Casts, Strings, Dates, Collections, Documents)
    .map(_.table)
    .reduce(_ orElse _)

  def call(written: Expression): Option[Call] = Shims.original(written) match {
    case step: Step => Some(Call(step.name, step.children, step.mode))
    case own: HasNativeForm => own.native
    case e =>
      Logic.anyType
        .lift(e)
        .orElse(if ((e +: e.children).forall(part => Types.isKnown(part.dataType))) families.lift(e)
        else None)
  }
}
