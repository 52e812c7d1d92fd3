package dev.ferro.translate.functions

import java.util.regex.Pattern

import scala.util.Try
import scala.util.control.NoStackTrace

/**
 * Rewrites a Java regular expression for both of the engine's libraries, if all its parts mean the
 * same there. Among those that do not: lookaround, back references, possessive repeats, and repeats
 * of a group that can be empty or that holds another.
 */
object JavaRegex {

  /** @param canBeEmpty whether it may match an empty string */
  final case class Translated(text: String, canBeEmpty: Boolean, captures: Boolean = false)

  def unapply(java: String): Option[Translated] = Try {
    Pattern.compile(java)
    new Reader(java).whole()
  }.toOption

  /** A LIKE pattern as an expression for the whole text. */
  def ofLike(pattern: String, escape: Char): Option[String] = {
    val escaped = Pattern.quote(escape.toString)
    val parts = s"(?s)$escaped.|.".r.findAllIn(pattern).toSeq.map {
      case part if part.head == escape =>
        Some(part.tail).filter(Set("%", "_", escape.toString)).map(literal)
      case "%" => Some(".*")
      case "_" => Some(".")
      case part => Some(literal(part))
    }
    if (parts.contains(None) || pattern.exists(_.isSurrogate)) None
    else Some(parts.flatten.mkString("""(?s)\A""", "", """\z"""))
  }

  private def literal(text: String) =
    text.map(c => if (c < 128 && c.isLetterOrDigit) c.toString else f"\\x{${c.toInt}%X}").mkString

  private object Differs extends Exception with NoStackTrace

  private val Classes = Map('d' -> "0-9", 'w' -> "0-9A-Za-z_", 's' -> """ \t\n\x0B\f\r""")
  private val Complements = Map(
    'D' -> """\x00-\x2F\x3A-\x{10FFFF}""",
    'W' -> """\x00-\x2F\x3A-\x40\x5B-\x5E\x60\x7B-\x{10FFFF}""",
    'S' -> """\x00-\x08\x0E-\x1F\x21-\x{10FFFF}""")
  private val Controls = Map('t' -> "\t", 'n' -> "\n", 'r' -> "\r", 'f' -> "\f")
  private val Flags = """\(\?([is]+)\)""".r
  private val Repeat = """([?*+]|\{\d{1,3}(,\d{0,3})?\})\??""".r

  private final class Reader(pattern: String) {
    private val flags = Flags.findPrefixMatchOf(pattern).fold("")(_.group(1))
    private var rest =
      Flags.replaceFirstIn(pattern.take(flags.length + 3), "") + pattern.drop(flags.length + 3)

    def whole(): Translated = {
      if (pattern.exists(c => c.isSurrogate || c >= 128 && flags.contains('i'))) throw Differs
      val all = alternatives()
      all.copy(text = (if (flags.contains('i')) "(?i)" else "") + all.text)
    }

    private def skip(text: String) = {
      val found = rest.startsWith(text)
      rest = rest.stripPrefix(text)
      found
    }

    private def next() = try rest.head
    finally rest = rest.drop(1)

    private def alternatives(): Translated = {
      val parts = Iterator
        .continually(rest)
        .takeWhile(text => text.nonEmpty && !"|)".contains(text.head))
        .map(_ => repeated(atom()))
        .toList
      val first =
        Translated(parts.map(_.text).mkString, parts.forall(_.canBeEmpty), parts.exists(_.captures))
      if (skip("|")) {
        val others = alternatives()
        Translated(
          s"${first.text}|${others.text}",
          first.canBeEmpty || others.canBeEmpty,
          first.captures || others.captures)
      } else first
    }

    /** The second is whether a group lies inside the atom. */
    private def repeated(atom: (Translated, Boolean)): Translated =
      Repeat.findPrefixOf(rest).fold(atom._1) { repeat =>
        skip(repeat)
        val once = repeat.head == '?'
        if (
          rest.headOption.exists(
            "+*?{".contains(_)) || atom._1.canBeEmpty || atom._2 && !once || repeat.matches(
            """\{0+(,0+)?\}.?""")
        ) throw Differs
        atom._1.copy(atom._1.text + repeat, canBeEmpty = repeat.matches("""([?*]|\{0+,).*"""))
      }

    private def atom(): (Translated, Boolean) = {
      def single(text: String, canBeEmpty: Boolean = false) = (Translated(text, canBeEmpty), false)
      next() match {
        case '(' =>
          val captures = !skip("?:")
          val inner = if (rest.startsWith("?")) throw Differs else alternatives()
          skip(")")
          (
            Translated(
              s"(${if (captures) "" else "?:"}${inner.text})",
              inner.canBeEmpty,
              captures || inner.captures),
            inner.captures)
        case '[' => single(set())
        case '.' =>
          single(if (flags.contains('s')) "(?s:.)" else """[^\n\r\x{85}\x{2028}\x{2029}]""")
        case '^' => single("""\A""", canBeEmpty = true)
        case '$' => single("$", canBeEmpty = true)
        case '\\' if skip("b") => single("""(?-u:\b)""", canBeEmpty = true)
        case '\\' => single(predefined().getOrElse(escaped()))
        case '{' | '*' | '+' | '?' => throw Differs
        case other => single(literal(other.toString))
      }
    }

    private def predefined(): Option[String] = Classes
      .get(rest.head.toLower)
      .filter(_ => rest.head < 128)
      .map(members => s"[${if (next().isUpper) "^" else ""}$members]")

    /** A class within a set. Case folding would bring letters back into the complement of `\w`. */
    private def ranges(name: Char): String =
      if (name == 'W' && flags.contains('i')) throw Differs
      else (Classes ++ Complements).getOrElse(name, throw Differs)

    private def escaped(): String = next() match {
      case other if other.isLetterOrDigit => literal(Controls.getOrElse(other, throw Differs))
      case other => literal(other.toString)
    }

    private def set(): String = {
      def member(): String = next() match {
        case '[' | ']' => throw Differs
        case '&' if rest.startsWith("&") => throw Differs
        case '\\' => escaped()
        case other => literal(other.toString)
      }
      val members = new StringBuilder(if (skip("^")) "[^" else "[")
      do {
        val isClass = rest.startsWith("\\") && Classes.contains(rest(1).toLower)
        members ++= (if (isClass && skip("\\")) ranges(next()) else member())
        if (!isClass && !rest.startsWith("-]") && skip("-")) members ++= "-" ++= member()
      } while (!skip("]"))
      s"$members]"
    }
  }
}
