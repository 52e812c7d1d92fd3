package org.apache.spark.sql.ferro

import java.io.{DataInputStream, DataOutputStream, InputStream, OutputStream}
import java.nio.ByteBuffer

import scala.reflect.ClassTag

import org.apache.spark.serializer._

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
