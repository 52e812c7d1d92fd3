package org.apache.spark.sql.execution.python.ferro

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python._
import org.apache.spark.sql.types.{DataType, StructType}

/**
 * What one of Spark's operators tells a Python worker that takes Arrow.
 *
 * @param chains
 *   for each result, the functions that are applied one after another
 * @param arguments
 *   for each result, the positions in `schema` of the first function's arguments, and their names
 * @param results
 *   the types of the columns that come back
 */
final case class PythonCall(
    kind: PythonCall.Kind,
    evalType: Int,
    chains: Seq[Seq[PythonUDF]],
    arguments: Seq[Seq[(Int, Option[String])]],
    schema: StructType,
    results: Seq[DataType])

object PythonCall {
  sealed trait Kind extends Serializable
  case object Scalar extends Kind
  case object Mapping extends Kind
  case object Grouped extends Kind

  def chain(udf: PythonUDF): Seq[PythonUDF] = udf.children match {
    case Seq(inner: PythonUDF) => chain(inner) :+ udf
    case _ => Seq(udf)
  }

  def arguments(udf: PythonUDF): Seq[(Expression, Option[String])] = chain(udf).head.children.map {
    case NamedArgumentExpression(name, value) => (value, Some(name))
    case value => (value, None)
  }

  /** The call, and the values that are sent to it. */
  def of(plan: SparkPlan): (PythonCall, Seq[Expression]) = {
    lazy val udf = plan.expressions.collectFirst { case udf: PythonUDF => udf }.get
    def whole(kind: Kind, offsets: Seq[Int], schema: StructType) =
      PythonCall(
        kind,
        udf.evalType,
        Seq(Seq(udf)),
        Seq(offsets.map((_, None))),
        schema,
        Seq(udf.dataType))
    plan match {
      case eval: ArrowEvalPythonExec =>
        val sent = values(eval)
        val offsets = eval.udfs.map(arguments(_).map { case (value, name) =>
          (sent.indexWhere(_.semanticEquals(value)), name)
        })
        val schema = sent.foldLeft(new StructType)((all, e) => all.add(s"_${all.size}", e.dataType))
        val results = eval.resultAttrs.map(_.dataType)
        (PythonCall(Scalar, eval.evalType, eval.udfs.map(chain), offsets, schema, results), sent)
      case group: FlatMapGroupsInPandasExec =>
        val (sent, offsets) =
          PandasGroupUtils.resolveArgOffsets(group.child.output, group.groupingAttributes)
        (whole(Grouped, offsets.toVector, DataTypeUtils.fromAttributes(sent)), sent)
      case _ =>
        val input = plan.children.head
        (whole(Mapping, Seq(0), new StructType().add("struct", input.schema)), input.output)
    }
  }

  /** The distinct arguments of an operator's functions. */
  def values(eval: EvalPythonExec): Seq[Expression] =
    eval.udfs.flatMap(arguments).map(_._1).foldLeft(Vector.empty[Expression]) { (all, value) =>
      if (all.exists(_.semanticEquals(value))) all else all :+ value
    }
}
