package org.apache.spark.sql.ferro.ui

import java.util.Locale

import org.apache.spark.ui.UIUtils
import org.apache.spark.util.Utils

/** Figures as Spark's pages write them. */
object Formats {
  def duration(millis: Long): String = UIUtils.formatDuration(millis)

  def bytes(count: Long): String = Utils.bytesToString(count)

  def count(number: Long): String = "%,d".formatLocal(Locale.ROOT, number)

  def percent(share: Double, places: Int = 0): String =
    s"%.${places}f%%".formatLocal(Locale.ROOT, 100 * share)
}
