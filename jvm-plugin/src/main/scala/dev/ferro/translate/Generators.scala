package dev.ferro.translate

import dev.ferro.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.GenerateExec
import org.apache.spark.sql.types._

/**
 * Every generator is the engine's one, which gives a row for each element of an array or entry of a
 * map.
 */
object Generators {

  /**
   * The map whose entries, or the array whose elements or their fields, are the generator's
   * columns.
   */
  def array(generator: Generator): Option[Expression] = PartialFunction
    .condOpt(generator) {
      case explode: ExplodeBase => explode.child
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

  /** The kept columns, the position, and the element or else the key and the value. */
  def explode(
      input: Relation,
      kept: Seq[Attribute],
      nested: Expression,
      outer: Boolean): Relation = {
    val parts = nested.dataType match {
      case MapType(key, value, _) => Seq(key, value)
      case array => Seq(array.asInstanceOf[ArrayType].elementType)
    }
    input
      .project(kept :+ Alias(nested, "nested")())
      .extend(kept ++ (IntegerType +: parts).map(AttributeReference("part", _)()))(
        _.setExplode(proto.Explode.newBuilder.setOuter(outer)))
  }

  def apply(generate: GenerateExec, child: Relation): Relation = {
    val kept = generate.requiredChildOutput
    val exploded = explode(child, kept, array(generate.generator).get, generate.outer)
    val added = exploded.output.drop(kept.size)
    val values = generate.generator match {
      case explode: ExplodeBase => if (explode.position) added else added.tail
      case other => other.elementSchema.indices.map(GetStructField(added.last, _))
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
