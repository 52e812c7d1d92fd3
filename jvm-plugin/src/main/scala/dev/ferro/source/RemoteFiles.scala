package dev.ferro.source

import java.io.InputStream
import java.nio.ByteBuffer

import scala.collection.mutable
import scala.concurrent.{Await, ExecutionContext, Future}
import scala.concurrent.duration.Duration

import org.apache.hadoop.io.IOUtils

/**
 * Reads a task's files that are not local. A small one is fetched whole, and while those before it
 * are being read, since its cost is all in the waiting.
 */
final class RemoteFiles(splits: IndexedSeq[Split]) extends AutoCloseable {
  import RemoteFiles._

  private var current = -1
  private var stream: Option[Stream] = None
  private val small = mutable.Map.empty[Int, Future[Array[Byte]]]

  def read(split: Int, offset: Long, into: ByteBuffer): Unit = {
    if (split != current) advance(split)
    small.get(split) match {
      case Some(whole) =>
        val _ = into.put(Await.result(whole, Duration.Inf), offset.toInt, into.remaining)
      case None =>
        stream = stream.orElse(Some(splits(split).open()))
        stream.foreach(copy(_, offset, into))
    }
  }

  /** Looks further ahead with each file, so that a limit wastes few requests. */
  private def advance(split: Int): Unit = {
    close()
    small -= current
    current = split
    splits.indices.slice(split, split + 1 + (2 * split).min(MostAhead)).foreach { number =>
      val file = splits(number).description
      if (!file.getLocal && !file.getBySpark && file.getFileSize <= SmallBytes) {
        small.getOrElseUpdate(number, Future(fetch(splits(number)))(NewThread))
      }
    }
  }

  override def close(): Unit = {
    stream.foreach(_.in.close())
    stream = None
  }
}

object RemoteFiles {
  final class Stream(val in: InputStream, val seek: Long => Unit)

  private val SmallBytes = 2 << 20
  private val MostAhead = 6

  /** An object store may make a request of each read. */
  private val ReadBytes = 8 << 20

  /** A thread that the task starts has its user and its class loader. */
  private val NewThread = ExecutionContext.fromExecutor { work =>
    val thread = new Thread(work, "ferro-prefetch")
    thread.setDaemon(true)
    thread.start()
  }

  private def fetch(split: Split): Array[Byte] = {
    val (stream, whole) = (split.open(), ByteBuffer.allocate(split.description.getFileSize.toInt))
    try copy(stream, 0, whole)
    finally stream.in.close()
    whole.array
  }

  private def copy(stream: Stream, offset: Long, into: ByteBuffer): Unit = {
    stream.seek(offset)
    val staging = new Array[Byte](into.remaining.min(ReadBytes))
    while (into.hasRemaining) {
      val count = into.remaining.min(staging.length)
      IOUtils.readFully(stream.in, staging, 0, count)
      into.put(staging, 0, count)
    }
  }
}
