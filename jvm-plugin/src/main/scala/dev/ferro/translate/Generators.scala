package dev.ferro.translate

import dev.ferro.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.GenerateExec
import org.apache.spark.sql.types._

/** Every generator is the engine's one, which gives a row for each element of an array. */
object Generators {

  /** The array whose elements, or whose elements' fields, are the generator's columns. */
  def array(generator: Generator): Option[Expression] = PartialFunction
    .condOpt(generator) {
      case explode: ExplodeBase =>
        if (explode.child.dataType.isInstanceOf[MapType]) MapEntries(explode.child)
        else explode.child
      case Inline(structs) => structs
      case stack: Stack =>
        val (rows, types) =
          (stack.children.head.eval().asInstanceOf[Int], stack.elementSchema.map(_.dataType))
        def value(row: Int, column: Int) =
          stack.children.lift(1 + row * types.size + column).getOrElse(Literal(null, types(column)))
        CreateArray(Seq.tabulate(rows)(row => struct(types.indices.map(value(row, _)))))
      case ReplicateRows(count +: values) =>
        ArrayRepeat(struct(values), Cast(count, IntegerType, None, EvalMode.ANSI))
      case tuple: JsonTuple => CreateArray(Seq(JsonFields(tuple.children)))
    }
    .filter(array => Types.isKnown(array.dataType))

  private def struct(values: Seq[Expression]) =
    CreateNamedStruct(values.zipWithIndex.flatMap { case (value, number) =>
      Seq(Literal(s"_$number"), value)
    })

  /** The relation of the kept columns and two more, and those: the position and the element. */
  def explode(
      input: Relation,
      kept: Seq[Attribute],
      arrays: Expression,
      outer: Boolean): (Relation, Attribute, Attribute) = {
    val position = AttributeReference("position", IntegerType)()
    val element =
      AttributeReference("element", arrays.dataType.asInstanceOf[ArrayType].elementType)()
    val source = input.project(kept :+ Alias(arrays, "arrays")())
    (
      source.extend(kept :+ position :+ element)(
        _.setExplode(proto.Explode.newBuilder.setOuter(outer))),
      position,
      element)
  }

  def apply(generate: GenerateExec, child: Relation): Relation = {
    val kept = generate.requiredChildOutput
    val (exploded, position, element) =
      explode(child, kept, array(generate.generator).get, generate.outer)
    def fields = element.dataType.asInstanceOf[StructType].indices.map(GetStructField(element, _))
    val values = generate.generator match {
      case explode: ExplodeBase =>
        Seq(position)
          .filter(_ => explode.position) ++ (if (explode.child.dataType.isInstanceOf[MapType])
                                               fields
                                             else Seq(element))
      case _ => fields
    }
    exploded.projectValues((kept ++ values).map(exploded.expressions(_)), generate.output)
  }
}

/** The one row of `json_tuple`, as a struct. */
final case class JsonFields(children: Seq[Expression])
    extends Expression
    with codegen.CodegenFallback {
  @transient private lazy val tuple = JsonTuple(children)

  override def dataType: DataType = tuple.elementSchema
  override def nullable: Boolean = false
  override def prettyName: String = "json_tuple"

  override def eval(input: InternalRow): Any = tuple.eval(input).asInstanceOf[Seq[InternalRow]].head

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[Expression]): Expression =
    copy(newChildren)
}
