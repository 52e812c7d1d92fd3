package dev.ferro.bridge

import java.nio.ByteBuffer

import scala.collection.mutable

import dev.ferro.bridge.Input.{Bindings, Chunks, PartitionIndex, Splits}
import org.apache.spark.TaskContext
import org.apache.spark.sql.ferro.{NativeMemory, SpillFile, Tasks}

/** What the engine calls back. Its `Host` trait states each method's contract. */
private final class Host(
    plan: NativePlan,
    bindings: Bindings,
    task: Option[TaskContext],
    memory: Option[NativeMemory]) {
  private val inputs = mutable.Map.empty[Int, Input] ++= bindings
  private val evaluators = mutable.Map.empty[Int, JvmExpression#Evaluator]
  private val spills = mutable.Map.empty[Int, SpillFile]
  private var failures = Array.empty[Throwable]

  /** The plan's own inputs count up from zero, so those made here count down. */
  private var lastId = 0

  private def newId(): Int = {
    lastId -= 1
    lastId
  }

  private def add(input: Input): Int = {
    val id = newId()
    inputs(id) = input
    id
  }

  private def scan(id: Int): Splits = inputs(id).asInstanceOf[Splits]

  def read(id: Int): Array[Byte] = {
    val input = inputs.getOrElseUpdate(id, Chunks(plan.broadcasts(id).value.iterator))
    val chunks = input.asInstanceOf[Chunks].chunks
    if (chunks.hasNext) chunks.next()
    else {
      inputs(id) = Chunks(Iterator.empty)
      null
    }
  }

  def evaluate(id: Int, arguments: Array[Byte]): Array[Byte] = {
    val evaluator = evaluators.getOrElseUpdate(
      id, {
        val expression = plan.expressions(id)
        val index = expression.partitionIndex.map(inputs).collect { case PartitionIndex(i) => i }
        new expression.Evaluator(index.getOrElse(0))
      }
    )
    val (results, thrown) = evaluator(arguments, () => checkCancelled())
    failures = thrown
    results
  }

  /** What the rows of the last evaluation threw. */
  def takeFailures(): Array[Throwable] =
    try failures
    finally failures = Array.empty

  def splits(id: Int): Array[Byte] = scan(id).describe()

  def readFile(id: Int, split: Int, offset: Long, into: ByteBuffer): Unit =
    scan(id).read(split, offset, into)

  def readSplit(id: Int, split: Int): Int = add(scan(id).readWithSpark(split))

  def runOperator(operator: Int, rows: Int): Int =
    add(plan.operators(operator)(inputs(rows).asInstanceOf[Chunks]))

  def reserve(bytes: Long, shared: Long): Boolean = memory.forall(_.reserve(bytes, shared))

  def release(bytes: Long): Unit = memory.foreach(_.release(bytes))

  def createSpill(): Int = {
    val id = newId()
    spills(id) = new SpillFile
    id
  }

  def writeSpill(id: Int, chunk: Array[Byte]): Unit = spills(id).write(chunk)

  def readSpill(id: Int): Int = add(Chunks(spills(id).read()))

  def deleteSpill(id: Int): Unit = spills.remove(id).foreach(_.delete())

  def checkCancelled(): Unit = task.foreach(Tasks.checkCancelled)

  def close(): Unit = {
    memory.foreach(_.close())
    spills.values.foreach(_.delete())
    inputs.values.collect { case splits: Splits => splits.close() }
    inputs.clear()
  }
}
