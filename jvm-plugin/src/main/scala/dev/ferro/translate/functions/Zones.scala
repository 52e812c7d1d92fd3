package dev.ferro.translate.functions

import java.io.{ByteArrayOutputStream, DataOutputStream}
import java.nio.ByteBuffer
import java.nio.charset.StandardCharsets.UTF_8
import java.time.{Instant, ZoneId}
import java.util.concurrent.ConcurrentHashMap

import dev.ferro.translate.Types
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.catalyst.util.DateTimeUtils
import org.apache.spark.sql.types.{BinaryType, DataType, TimestampType}

/** Gives the engine this JVM's rules for a time zone. */
object Zones {

  /** Later times are left to the JVM. */
  private val End = Instant.parse("2100-01-01T00:00:00Z")

  private val known = new ConcurrentHashMap[ZoneId, Literal]

  /** UTC, unless one of the types has a timestamp with a zone. */
  def apply(id: Option[String], types: DataType*): Literal =
    of(
      DateTimeUtils.getZoneId(
        id.filter(_ => types.exists(Types.holds(_)(_ == TimestampType))).getOrElse("UTC")))

  /** Every region by its name, for a zone that differs from row to row. */
  lazy val all: Literal = {
    val bytes = new ByteArrayOutputStream
    val out = new DataOutputStream(bytes)
    ZoneId.getAvailableZoneIds.forEach { name =>
      Seq(name.getBytes(UTF_8), of(DateTimeUtils.getZoneId(name)).value.asInstanceOf[Array[Byte]])
        .foreach { part =>
          out.writeInt(part.length)
          out.write(part)
        }
    }
    Literal(bytes.toByteArray, BinaryType)
  }

  def of(zone: ZoneId): Literal = known.computeIfAbsent(
    zone,
    _ => {
      val rules = zone.getRules
      val transitions = Iterator
        .iterate(Option(rules.nextTransition(Instant.MIN)))(_.flatMap(last =>
          Option(rules.nextTransition(last.getInstant))))
        .takeWhile(_.exists(_.getInstant.isBefore(End)))
        .flatMap(_.iterator)
        .map(transition =>
          Seq(transition.toEpochSecond, transition.getOffsetAfter.getTotalSeconds.toLong))
        .toVector
      val last = if (transitions.isEmpty) Nil else Seq(End.getEpochSecond, transitions.last.last)
      val longs =
        rules.getOffset(Instant.MIN).getTotalSeconds.toLong +: (transitions.flatten ++ last)
      Literal(longs.foldLeft(ByteBuffer.allocate(8 * longs.size))(_.putLong(_)).array, BinaryType)
    }
  )
}
