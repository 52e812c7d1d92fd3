package org.apache.spark.sql.ferro

import java.io.{DataInputStream, EOFException, InputStream, IOException, OutputStream}
import java.nio.ByteBuffer
import java.util.zip.CRC32C

/** Chunks of frames in a stream, each after its length and, in files of our own, a checksum. */
private[ferro] object ChunkStreams {
  private def checksum(chunk: Array[Byte]): Int = {
    val crc = new CRC32C
    crc.update(chunk)
    crc.getValue.toInt
  }

  /** The length is given twice, so that a damaged one never sizes an array. */
  def writeChecked(out: OutputStream, chunk: Array[Byte]): Unit = {
    out.write(
      ByteBuffer
        .allocate(12)
        .putInt(chunk.length)
        .putInt(~chunk.length)
        .putInt(checksum(chunk))
        .array)
    out.write(chunk)
  }

  def readChecked(in: DataInputStream): Iterator[Array[Byte]] = read(in, headerBytes = 12) {
    header =>
      def damaged = new IOException("A chunk of shuffled or spilled rows is damaged")
      val length = header.getInt
      if (length < 0 || length != ~header.getInt) throw damaged
      val chunk = readFully(in, length)
      if (checksum(chunk) != header.getInt) throw damaged
      chunk
  }

  def readPlain(in: DataInputStream): Iterator[Array[Byte]] =
    read(in, headerBytes = 4)(header => readFully(in, header.getInt))

  /** The plain form of a checked stream, which throws from `read` where that is damaged. */
  def verifying(checked: InputStream): InputStream = new InputStream {
    private val parts = readChecked(new DataInputStream(checked)).flatMap { chunk =>
      Iterator(ByteBuffer.allocate(4).putInt(0, chunk.length), ByteBuffer.wrap(chunk))
    }
    private var part = ByteBuffer.allocate(0)

    private def hasMore: Boolean = {
      while (!part.hasRemaining && parts.hasNext) part = parts.next()
      part.hasRemaining
    }

    override def read(): Int = if (hasMore) part.get & 0xff else -1

    override def read(into: Array[Byte], offset: Int, length: Int): Int =
      if (hasMore) {
        val count = length.min(part.remaining)
        part.get(into, offset, count)
        count
      } else -1

    override def close(): Unit = checked.close()
  }

  private def readFully(in: DataInputStream, length: Int): Array[Byte] = {
    val bytes = new Array[Byte](length)
    in.readFully(bytes)
    bytes
  }

  private def read(in: InputStream, headerBytes: Int)(body: ByteBuffer => Array[Byte]) =
    Iterator.continually(in.readNBytes(headerBytes)).takeWhile(_.nonEmpty).map { header =>
      if (header.length < headerBytes) throw new EOFException("A chunk of rows ends early")
      body(ByteBuffer.wrap(header))
    }
}
