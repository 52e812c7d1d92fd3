package org.apache.spark.sql.ferro

import java.io.{DataInputStream, FileInputStream, FileOutputStream, InputStream}

import scala.util.Try

import org.apache.spark.SparkEnv

/** Chunks in one of Spark's local directories, encrypted if Spark's own spills are. */
final class SpillFile {
  private val env = SparkEnv.get
  private val file = env.blockManager.diskBlockManager.createTempLocalBlock()._2
  private val plain = new FileOutputStream(file)
  private val out = env.serializerManager.wrapForEncryption(plain)
  private var written = false
  private var in: Option[InputStream] = None

  def write(chunk: Array[Byte]): Unit = ChunkStreams.writeChecked(out, chunk)

  /** Ends the writing, and any reading before this one. */
  def read(): Iterator[Array[Byte]] = {
    close()
    val stream = env.serializerManager.wrapForEncryption(new FileInputStream(file))
    in = Some(stream)
    ChunkStreams.readChecked(new DataInputStream(stream))
  }

  def delete(): Unit =
    try Try(close()) // On a full disk closing fails too, and nothing in the file is needed.
    finally file.delete()

  private def close(): Unit = {
    if (!written) {
      written = true
      try out.close()
      finally plain.close()
    }
    in.foreach(_.close())
  }
}
