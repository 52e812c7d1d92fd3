package dev.ferro.translate.functions

import java.util.regex.Pattern

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.types.{ArrayType, DataType, StringType}
import org.apache.spark.unsafe.types.UTF8String

/** What `regexp_extract` gives for each group of a pattern, from one search. */
final case class RegexGroups(child: Expression, pattern: String)
    extends UnaryExpression
    with HasNativeForm {
  private val compiled = Pattern.compile(pattern)

  override def dataType: DataType = ArrayType(StringType, containsNull = false)
  override def prettyName: String = "regexp_extract"

  private def groups = compiled.matcher("").groupCount

  override def eval(input: InternalRow): Any = Option(child.eval(input)).map { subject =>
    val matcher = compiled.matcher(subject.toString)
    val found = matcher.find()
    new GenericArrayData((0 to groups).map { group =>
      UTF8String.fromString(
        Option(group).filter(_ => found).flatMap(n => Option(matcher.group(n))).getOrElse(""))
    })
  }.orNull

  override def native: Option[Call] =
    JavaRegex.unapply(pattern).map(regex => Call("regexp_groups", Seq(child, Literal(regex.text))))

  override protected def withNewChildInternal(newChild: Expression): Expression =
    copy(child = newChild)
}

object RegexGroups {

  /** Makes the extractions of several groups of one match into parts of a common expression. */
  def share(list: Seq[Expression]): Seq[Expression] = {
    val extraction = Function.unlift[Expression, (RegexGroups, Int)] {
      case RegExpExtract(subject, Literal(pattern: UTF8String, StringType), IntegerLiteral(group))
          if subject.dataType == StringType && subject.deterministic && JavaRegex
            .unapply(pattern.toString)
            .nonEmpty =>
        Some((RegexGroups(subject, pattern.toString), group)).filter(all =>
          group >= 0 && group <= all._1.groups)
      case _ => None
    }
    val found = list.flatMap(_.collect(extraction)).distinct.map(_._1)
    val shared = found.diff(found.distinct).toSet
    if (shared.isEmpty) list
    else
      list.map(_.transformDown {
        case e if extraction.lift(e).exists(part => shared(part._1)) =>
          GetArrayItem(extraction(e)._1, Literal(extraction(e)._2), failOnError = false)
      })
  }
}
