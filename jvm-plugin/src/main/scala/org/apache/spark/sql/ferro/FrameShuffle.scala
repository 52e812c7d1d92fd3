package org.apache.spark.sql.ferro

import java.io.{DataInputStream, DataOutputStream, InputStream, OutputStream}
import java.nio.ByteBuffer

import scala.reflect.ClassTag

import org.apache.spark.{PartitionIdPassthrough, ShuffleDependency, SparkContext, SparkEnv}
import org.apache.spark.internal.config
import org.apache.spark.rdd.RDD
import org.apache.spark.serializer._
import org.apache.spark.shuffle.sort.SortShuffleManager
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, ShufflePartitionSpec}
import org.apache.spark.sql.execution.metric._
import org.apache.spark.sql.internal.SQLConf

/**
 * A shuffle of the engine's chunks, which arrive in the order of their partitions. Under Spark's
 * own shuffle manager they go straight into its files. Under any other they are its records.
 */
final class FrameShuffle(
    chunks: RDD[(Int, Array[Byte])],
    val partitions: Int,
    checksum: Boolean,
    metrics: Map[String, SQLMetric]) {
  private val direct = FrameShuffle.isDirect

  val dependency: ShuffleDependency[Int, Array[Byte], Array[Byte]] = Shims.dependency(
    chunks,
    new PartitionIdPassthrough(partitions),
    new ChunkSerializer,
    new FrameWriteProcessor(direct, metrics),
    checksum)
  if (direct) dependency.setShuffleMergeAllowed(false)

  def read(specs: Array[ShufflePartitionSpec]): RDD[Array[Byte]] =
    new FrameShuffleRDD(dependency, direct, metrics, specs).asInstanceOf[RDD[Array[Byte]]]

  def readAll(): RDD[Array[Byte]] = read(
    Array.tabulate(partitions)(i => CoalescedPartitionSpec(i, i + 1)))
}

object FrameShuffle {
  def metrics(context: SparkContext): Map[String, SQLMetric] =
    SQLShuffleReadMetricsReporter.createShuffleReadMetrics(context) ++
      SQLShuffleWriteMetricsReporter.createShuffleWriteMetrics(context)

  def isDirect: Boolean = {
    val (env, storage) = (SparkEnv.get, config.SHUFFLE_IO_PLUGIN_CLASS)
    env.shuffleManager.getClass == classOf[SortShuffleManager] &&
    storage.defaultValue.contains(env.conf.get(storage))
  }

  def checksumsRows(conf: SQLConf): Boolean = Shims.checksumsRows(conf) && isDirect

  def compresses: Boolean = SparkEnv.get.conf.get(config.SHUFFLE_COMPRESS)
}

/** Writes each value, a chunk, after its length. The keys only route. */
private final class ChunkSerializer extends Serializer with Serializable {
  override def supportsRelocationOfSerializedObjects: Boolean = true

  override def newInstance(): SerializerInstance = new SerializerInstance {
    override def serializeStream(stream: OutputStream): SerializationStream =
      new SerializationStream {
        private val out = new DataOutputStream(stream)
        override def writeKey[T: ClassTag](key: T): SerializationStream = this
        override def writeObject[T: ClassTag](value: T): SerializationStream = {
          val chunk = value.asInstanceOf[Array[Byte]]
          out.writeInt(chunk.length)
          out.write(chunk)
          this
        }
        override def flush(): Unit = out.flush()
        override def close(): Unit = out.close()
      }

    override def deserializeStream(stream: InputStream): DeserializationStream =
      new DeserializationStream {
        private val chunks = ChunkStreams.readPlain(new DataInputStream(stream))
        override def asKeyValueIterator: Iterator[(Any, Any)] = chunks.map(0 -> _) ++ {
          close(); Iterator.empty
        }
        override def readKey[T: ClassTag](): T = 0.asInstanceOf[T]
        override def readObject[T: ClassTag](): T = chunks.next().asInstanceOf[T]
        override def close(): Unit = stream.close()
      }

    private def streamsOnly = throw new UnsupportedOperationException("Chunks are only streamed")
    override def serialize[T: ClassTag](value: T): ByteBuffer = streamsOnly
    override def deserialize[T: ClassTag](bytes: ByteBuffer): T = streamsOnly
    override def deserialize[T: ClassTag](bytes: ByteBuffer, loader: ClassLoader): T = streamsOnly
  }
}
