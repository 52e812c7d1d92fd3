package dev.ferro.translate.functions

import java.util.Locale

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.DateTimeConstants._
import org.apache.spark.sql.catalyst.util.DateTimeUtils
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** Dates, timestamps and intervals. */
object Dates extends Family {
  private val simple = named(
    "Year" -> "year",
    "Quarter" -> "quarter",
    "Month" -> "month",
    "DayOfMonth" -> "day",
    "DayOfYear" -> "dayofyear",
    "DayOfWeek" -> "dayofweek",
    "WeekDay" -> "weekday",
    "WeekOfYear" -> "weekofyear",
    "YearOfWeek" -> "yearofweek",
    "LastDay" -> "last_day",
    "AddMonths" -> "add_months",
    "DateAddYMInterval" -> "add_months",
    "DateDiff" -> "subtract",
    "UnixDate" -> "reinterpret",
    "DateFromUnixDate" -> "reinterpret",
    "UnixMicros" -> "reinterpret",
    "MicrosToTimestamp" -> "reinterpret",
    "PreciseTimestampConversion" -> "reinterpret"
  )

  private val Micros = Map(
    "microsecond" -> 1L,
    "millisecond" -> MICROS_PER_MILLIS,
    "second" -> MICROS_PER_SECOND,
    "minute" -> MICROS_PER_MINUTE,
    "hour" -> MICROS_PER_HOUR,
    "day" -> MICROS_PER_DAY
  )
  private val Months = Map("month" -> 1, "quarter" -> 3, "year" -> 12)
  private val Synonyms =
    Map("dd" -> "day", "mm" -> "month", "mon" -> "month", "yy" -> "year", "yyyy" -> "year")

  private val dates: Table = {
    case e: DateAdd => Call("add", Seq(e.startDate, cast(e.days, IntegerType)))
    case e: DateSub => Call("subtract", Seq(e.startDate, cast(e.days, IntegerType)))
    case e: NextDay => Call("next_day", e.children, ansi(e.failOnError))
    case e: MakeDate => Call("make_date", e.children, ansi(e.failOnError))
    case TruncDate(date, Text(Period(unit))) => Call("trunc", Seq(date, Literal(unit)))
    case e if Seq("DayName", "MonthName").contains(e.getClass.getSimpleName) =>
      val pattern = if (e.getClass.getSimpleName == "DayName") "EEE" else "MMM"
      Call(
        "format_time",
        Seq(cast(e.children.head, TimestampNTZType), Literal(pattern), Zones(None)))
  }

  private val timestamps: Table = {
    case e: Hour => zoned("hour", e, e.child)
    case e: Minute => zoned("minute", e, e.child)
    case e: Second => zoned("second", e, e.child)
    case e: SecondWithFraction => zoned("second_exactly", e, e.child)
    case e: MonthsBetween => zoned("months_between", e, e.children: _*)
    case e @ TruncTimestamp(Text(Period(unit)), time, _) => zoned("trunc", e, time, Literal(unit))
    case e @ TruncTimestamp(Text(unit), time, _) if Micros.contains(folded(unit)) =>
      zoned("trunc", e, time, Literal(Micros(folded(unit))))
    case e: MakeTimestamp if e.timezone.isEmpty =>
      Call("time_make", e.children :+ Zones(e.timeZoneId, e.dataType))
    case FromUTCTimestamp(time, Zone(zone)) => Call("time_to_local", Seq(time, zone))
    case ToUTCTimestamp(time, Zone(zone)) => Call("time_from_local", Seq(time, zone))
    case FromUTCTimestamp(time, zone) if !zone.foldable =>
      Call("named_to_local", Seq(time, zone, Zones.all))
    case ToUTCTimestamp(time, zone) if !zone.foldable =>
      Call("named_from_local", Seq(time, zone, Zones.all))
    case ConvertTimezone(Zone(from), Zone(to), time) =>
      Call("time_to_local", Seq(Call("time_from_local", Seq(time, from)).as(TimestampType), to))
    case SecondsToTimestamp(seconds) if isIntegral(seconds) =>
      Call("reinterpret", Seq(times(seconds, MICROS_PER_SECOND)))
    case MillisToTimestamp(millis) => Call("reinterpret", Seq(times(millis, MICROS_PER_MILLIS)))
    case UnixSeconds(time) => whole(time, MICROS_PER_SECOND)
    case UnixMillis(time) => whole(time, MICROS_PER_MILLIS)
  }

  private val patterns: Table = {
    case e @ DateFormatClass(time, pattern @ Printed(), _) =>
      Call("format_time", Seq(time, pattern, Zones.of(e.zoneId)))
    case e @ FromUnixTime(seconds, pattern @ Printed(), _) =>
      Call("format_time", Seq(times(seconds, MICROS_PER_SECOND), pattern, Zones.of(e.zoneId)))
    case e: GetTimestamp
        if Parsed.unapply(e.right) && isText(
          e.left) && (e.dataType == TimestampType || !e.right.toString.contains('X')) =>
      Call("parse_time", e.children :+ Zones(e.timeZoneId, e.dataType), ansi(e.failOnError))
    case e: UnixTime if isText(e.left) && Parsed.unapply(e.right) =>
      val parsed = Call("parse_time", e.children :+ Zones.of(e.zoneId), ansi(e.failOnError))
      truncated(parsed.as(TimestampType))
    case e: UnixTime if !isText(e.left) && e.right.foldable =>
      truncated(
        if (e.left.dataType == DateType) Cast(e.left, TimestampType, e.timeZoneId) else e.left)
  }

  private val intervals: Table = {
    case e: TimeZoneAwareExpression
        if Seq("TimeAdd", "TimestampAddInterval").contains(e.getClass.getSimpleName) =>
      zoned("add", e, e.children: _*)
    case e: TimestampAddYMInterval => zoned("add_months", e, e.children: _*)
    case e: TimestampAdd if folded(e.unit) == "day" =>
      zoned("add", e, e.timestamp, times(e.quantity, MICROS_PER_DAY))
    case e: TimestampAdd if Micros.contains(folded(e.unit)) =>
      Call("add", Seq(e.timestamp, times(e.quantity, Micros(folded(e.unit)))), EvalMode.ANSI)
    case e: TimestampAdd if Months.contains(folded(e.unit)) =>
      zoned(
        "add_months",
        e,
        e.timestamp,
        Cast(times(e.quantity, Months(folded(e.unit)).toLong), IntegerType, None, EvalMode.ANSI))
    case e: TimestampDiff if Micros.contains(folded(e.unit)) =>
      Call(
        "div",
        Seq(elapsed(e, e.startTimestamp, e.endTimestamp), Literal(Micros(folded(e.unit)))))
    case e: SubtractTimestamps => Call("reinterpret", Seq(elapsed(e, e.right, e.left)))
    case e: SubtractDates =>
      Call(
        "reinterpret",
        Seq(times(Call("subtract", e.children, EvalMode.ANSI).as(IntegerType), MICROS_PER_DAY)))
    case MakeYMInterval(years, months) =>
      Call(
        "add",
        Seq(Call("multiply", Seq(years, Literal(12)), EvalMode.ANSI).as(IntegerType), months),
        EvalMode.ANSI)
    case MakeDTInterval(days, hours, minutes, seconds) =>
      val parts = Seq(
        times(days, MICROS_PER_DAY),
        times(hours, MICROS_PER_HOUR),
        times(minutes, MICROS_PER_MINUTE))
      Call("reinterpret", Seq(parts.foldLeft(bits(seconds, LongType))(exact("add", _, _))))
    case MultiplyDTInterval(interval, factor) if isIntegral(factor) =>
      Call("multiply", Seq(interval, cast(factor, LongType)), EvalMode.ANSI)
    case MultiplyYMInterval(interval, factor) if factor.dataType == IntegerType =>
      Call("multiply", Seq(interval, factor), EvalMode.ANSI)
    case ExtractANSIIntervalYears(interval) => part(bits(interval, IntegerType), 12, Long.MaxValue)
    case ExtractANSIIntervalMonths(interval) => part(bits(interval, IntegerType), 1, 12)
    case ExtractANSIIntervalDays(interval) =>
      part(bits(interval, LongType), MICROS_PER_DAY, Long.MaxValue)
    case ExtractANSIIntervalHours(interval) => part(bits(interval, LongType), MICROS_PER_HOUR, 24)
    case ExtractANSIIntervalMinutes(interval) =>
      part(bits(interval, LongType), MICROS_PER_MINUTE, 60)
    case ExtractANSIIntervalSeconds(interval) =>
      Call("reinterpret", Seq(exact("remainder", interval, Literal(MICROS_PER_MINUTE))))
  }

  val table: Table = Seq(dates, timestamps, patterns, intervals, simple).reduce(_ orElse _)

  private def folded(unit: String) = {
    val name = unit.toLowerCase(Locale.ROOT)
    Synonyms.getOrElse(name, name)
  }

  private def zoned(name: String, e: TimeZoneAwareExpression, arguments: Expression*) =
    Call(s"time_$name", arguments :+ Zones(e.timeZoneId, arguments.head.dataType))

  private def times(count: Expression, micros: Long) =
    exact("multiply", cast(count, LongType), Literal(micros))

  private def whole(time: Expression, micros: Long) = Call("floor_div", Seq(time, Literal(micros)))

  /** Seconds, rounded towards 1970 from both sides. */
  private def truncated(time: Expression) =
    Call("div", Seq(Call("reinterpret", Seq(time)).as(LongType), Literal(MICROS_PER_SECOND)))

  private def part(total: Expression, unit: Long, wraps: Long) =
    Call(
      "cast",
      Seq(exact("remainder", exact("div", cast(total, LongType), Literal(unit)), Literal(wraps))))

  /** By the wall clock. */
  private def elapsed(e: TimeZoneAwareExpression, from: Expression, to: Expression) = {
    def local(time: Expression) = zoned("to_local", e, time).as(LongType)
    exact("subtract", local(to), local(from))
  }

  private object Period {
    def unapply(unit: String): Option[String] = Some(folded(unit)).filter(Months.keySet + "week")
  }

  private object Zone {
    def unapply(e: Expression): Option[Literal] =
      Text.unapply(e).flatMap(id => Try(DateTimeUtils.getZoneId(id)).toOption).map(Zones.of)
  }

  def usesJavaTime: Boolean =
    SQLConf.get.getConf(SQLConf.LEGACY_TIME_PARSER_POLICY).toString != "LEGACY"

  /** A pattern of only these fields, quoted text and punctuation. Gives the fields in order. */
  private def fields(e: Expression, allowed: String): Option[Seq[String]] =
    Text.unapply(e).filter(_ => usesJavaTime).flatMap { pattern =>
      val tokens = """'[^']+'|([a-zA-Z])\1*|.""".r.findAllIn(pattern).toList
      Some(tokens).filter(
        _.forall(
          _.matches(s"$allowed|'[ -~]+'|[-/:.,_ ]")) && tokens.mkString == pattern && !pattern
          .contains("''"))
    }

  private object Printed {
    def unapply(e: Expression): Boolean =
      fields(e, "yyyy|yy|Q|M{1,4}|dd?|D|HH?|hh?|mm?|ss?|S{1,6}|E{1,4}|a|XXX").nonEmpty
  }

  object Parsed {

    /** Each field once, and one of varying width only before punctuation or the end. */
    def unapply(e: Expression): Boolean =
      fields(e, "yyyy|yy|M{1,3}|dd?|HH?|mm?|ss?|S{1,6}|XXX").exists { tokens =>
        val letters = tokens.map(_.head).filter(_.isLetter)
        val clock = "HmsS".map(letters.contains(_))
        letters.distinct == letters && clock == clock.sorted.reverse &&
        tokens.zip(tokens.drop(1)).forall { case (token, next) =>
          !token.matches("[MdHms]|S+") || !next.matches("[yMdHmsS]+|'[0-9].*")
        }
      }
  }
}
