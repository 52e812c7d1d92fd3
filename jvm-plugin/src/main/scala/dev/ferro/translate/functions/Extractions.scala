package dev.ferro.translate.functions

import java.util.regex.Pattern

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.types.{ArrayType, DataType, StringType}

/** An array of several groups of one match, or of several paths in one JSON document. */
final case class Extractions(child: Expression, parts: Extractions.Parts)
    extends UnaryExpression
    with HasNativeForm {
  @transient private lazy val bound = parts.all.map(part =>
    part.withNewChildren(BoundReference(0, StringType, nullable = true) +: part.children.tail))

  override def dataType: DataType = ArrayType(StringType)
  override def nullable: Boolean = true
  override def prettyName: String = parts.all.head.prettyName

  override def eval(input: InternalRow): Any = {
    val subject = InternalRow(child.eval(input))
    new GenericArrayData(bound.map(_.eval(subject)))
  }

  override def native: Option[Call] = {
    val calls = parts.all.flatMap(Functions.call)
    val constants = parts.all.head match {
      case _: RegExpExtract => calls.head.arguments(1) +: calls.map(_.arguments.last)
      case _ => calls.flatMap(_.arguments.tail :+ Literal.TrueLiteral)
    }
    Some(Call(s"${calls.head.name}_several", child +: constants))
  }

  override protected def withNewChildInternal(newChild: Expression): Expression =
    copy(child = newChild)
}

object Extractions {
  private val MostParts = 64

  /** Keeps the original expressions from passing for children. */
  final case class Parts(all: Seq[Expression])

  /** What extractions must have in common to come from one pass over their text. */
  private def source(e: Expression): Option[Seq[Expression]] = PartialFunction
    .condOpt(e) {
      case RegExpExtract(text, pattern @ Literal(regex, _), IntegerLiteral(group))
          if Functions.call(e).nonEmpty && group >= 0 && group <= Pattern
            .compile(regex.toString)
            .matcher("")
            .groupCount =>
        Seq(text, pattern)
      case GetJsonObject(text, _) if Functions.call(e).nonEmpty => Seq(text)
    }
    .filter(_ => e.deterministic)

  /** The engine takes no path that is the start of another. */
  private def apart(parts: Seq[Expression]) = {
    val steps = parts.flatMap(Functions.call).map(_.arguments)
    parts.zip(steps).collect { case (part, own) if steps.count(_.startsWith(own)) == 1 => part }
  }

  /** Makes the extractions from one text into elements of a common expression. */
  def share(list: Seq[Expression]): Seq[Expression] = {
    val groups =
      list.flatMap(_.collect { case e if source(e).nonEmpty => e }).distinct.groupBy(source).values
    val shared = for {
      group <- groups
      parts <- apart(group).toVector.grouped(MostParts) if parts.size > 1
      (part, number) <- parts.zipWithIndex
    } yield part -> GetArrayItem(
      Extractions(part.children.head, Parts(parts)),
      Literal(number),
      failOnError = false)
    if (shared.isEmpty) list else list.map(_.transformDown(shared.toMap))
  }
}
