package dev.ferro.translate

import java.util.UUID

import scala.collection.mutable

import com.google.protobuf.{Any => ProtoAny}
import dev.ferro.bridge.{JvmExpression, JvmOperator, MetricSlot, NativePlan}
import dev.ferro.proto.{Extension, PlanOptions}
import io.substrait.proto.{
  AdvancedExtension,
  Expression => Rex,
  Plan,
  PlanRel,
  Rel,
  SimpleExtensionDeclaration,
  SimpleExtensionURN,
  Version
}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.ferro.{FerroConf, FrameShuffle}
import org.apache.spark.sql.internal.SQLConf

/** Collects what a connected run of operators needs besides its relations, and makes its plan. */
final class Stage(conf: SQLConf) {
  val batchSize: Int = FerroConf.batchSize(conf)
  val keptOnJvm: Set[String] = FerroConf.keptOnJvm(conf)
  private val functions = mutable.LinkedHashMap.empty[String, Int]
  private val expressions = mutable.ArrayBuffer.empty[JvmExpression]
  private val operators = mutable.ArrayBuffer.empty[JvmOperator]
  private val broadcasts = mutable.Map.empty[Int, Broadcast[Array[Array[Byte]]]]
  private val slots = mutable.ArrayBuffer.empty[MetricSlot]
  private val inputs = Iterator.from(0)
  private var owner: (Option[Int], Map[String, SQLMetric]) = (None, Map.empty)

  private var besideSpark = false

  def newInput(): Int = inputs.next()

  /** Notes that Spark's operators need memory in the same task. */
  def runsBesideSpark(): Unit = besideSpark = true

  def broadcastInput(frames: Broadcast[Array[Array[Byte]]]): Int = {
    val id = newInput()
    broadcasts(id) = frames
    id
  }

  def slot(metrics: Map[String, SQLMetric], role: MetricSlot.Role = MetricSlot.Operator): Int = {
    slots += MetricSlot(
      metrics.filter(metric =>
        (MetricSlot.RecordsWritten +: MetricSlot.Native).contains(metric._1)),
      role)
    slots.size - 1
  }

  /**
   * Translates an operator, whose JVM expressions get this partition index and count their rows
   * here.
   */
  def within[T](partitionIndex: Option[Int], metrics: Map[String, SQLMetric])(
      translate: => T): T = {
    val outer = owner
    owner = (
      partitionIndex,
      metrics.filter(metric => Seq(MetricSlot.JvmRows, MetricSlot.JvmTime).contains(metric._1)))
    try translate
    finally owner = outer
  }

  def jvmExpression(bound: Expression, arguments: Int): Int = {
    expressions += JvmExpression(bound, arguments, owner._1, owner._2)
    expressions.size - 1
  }

  def jvmOperator(operator: JvmOperator): Int = {
    operators += operator
    operators.size - 1
  }

  def anchor(function: String): Int = functions.getOrElseUpdate(function, functions.size)

  /** A call with the result type of `like`. */
  def function(
      name: String,
      arguments: Seq[Rex],
      like: Expression,
      mode: EvalMode.Value = EvalMode.LEGACY): Rex = {
    val call = Rex.ScalarFunction.newBuilder
      .setFunctionReference(anchor(name))
      .setOutputType(Types(like.dataType))
    arguments.foreach(value => call.addArguments(Expressions.argument(value)))
    if (mode != EvalMode.LEGACY) call.addOptions(Expressions.modeOption(mode))
    Rex.newBuilder.setScalarFunction(call).build
  }

  def plan(root: Rel): NativePlan = {
    val memoryLimit = FerroConf.taskMemoryLimit(conf)
    val options = PlanOptions.newBuilder
      .setBatchSize(batchSize)
      .setMemoryFloor(memoryLimit.min(Stage.MemoryFloor))
      .setMetricSlots(slots.size)
      .setCompress(FrameShuffle.compresses)
      .setChecksum(FrameShuffle.checksumsRows(conf))
    val plan = Plan.newBuilder
      .setVersion(Version.newBuilder.setMinorNumber(87).setProducer("ferro"))
      .addExtensionUrns(SimpleExtensionURN.newBuilder.setUrn("extension:dev.ferro:spark_functions"))
      .addRelations(PlanRel.newBuilder.setRel(root))
      .setAdvancedExtensions(Stage.enhancement(_.setPlan(options)))
    functions.foreach { case (name, anchor) =>
      val function = SimpleExtensionDeclaration.ExtensionFunction.newBuilder
        .setName(name)
        .setFunctionAnchor(anchor)
      plan.addExtensions(SimpleExtensionDeclaration.newBuilder.setExtensionFunction(function))
    }
    val id = UUID.randomUUID().getLeastSignificantBits
    new NativePlan(
      id,
      plan.build.toByteArray,
      expressions.toArray,
      operators.toArray,
      broadcasts.toMap,
      slots.toArray,
      memoryLimit,
      besideSpark || operators.nonEmpty || !root.hasExchange || !FrameShuffle.isDirect
    )
  }
}

object Stage {

  /** What an operator may hold when Spark has no memory to give, so that it makes progress. */
  private val MemoryFloor = 4L << 20

  def extension(fill: Extension.Builder => Extension.Builder): ProtoAny =
    ProtoAny.newBuilder
      .setTypeUrl("type.googleapis.com/ferro.Extension")
      .setValue(fill(Extension.newBuilder).build.toByteString)
      .build

  def enhancement(fill: Extension.Builder => Extension.Builder): AdvancedExtension =
    AdvancedExtension.newBuilder.setEnhancement(extension(fill)).build
}
