package dev.ferro.translate.functions

import java.util.Locale

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

object Strings extends Family {
  private val simple = named(
    "OctetLength" -> "octet_length",
    "Ascii" -> "ascii",
    "Chr" -> "chr",
    "Substring" -> "substring",
    "SubstringIndex" -> "substring_index",
    "StringSplitSQL" -> "split_literally",
    "InitCap" -> "initcap",
    "StringTrim" -> "trim",
    "StringTrimLeft" -> "ltrim",
    "StringTrimRight" -> "rtrim",
    "StringLPad" -> "lpad",
    "StringRPad" -> "rpad",
    "StringRepeat" -> "repeat",
    "StringReplace" -> "replace",
    "StartsWith" -> "starts_with",
    "EndsWith" -> "ends_with",
    "Contains" -> "contains",
    "FindInSet" -> "find_in_set",
    "SoundEx" -> "soundex",
    "ConcatWs" -> "concat_ws",
    "Md5" -> "md5",
    "Sha1" -> "sha1",
    "Crc32" -> "crc32",
    "Hex" -> "hex",
    "Unhex" -> "unhex",
    "UnBase64" -> "unbase64"
  )

  private val text: Table = {
    case e @ Length(child) => call(if (isText(child)) "length" else "octet_length", e)
    case BitLength(child) => Call("multiply", Seq(OctetLength(child), Literal(8)))
    case e: Concat if e.children.nonEmpty && !e.dataType.isInstanceOf[ArrayType] =>
      call("concat", e)
    case e: Reverse if isText(e) => call("reverse", e)
    // These three languages have case rules of their own, which Java applies by the default locale.
    case e @ (_: Upper | _: Lower) if !Set("tr", "az", "lt")(Locale.getDefault.getLanguage) =>
      call(if (e.isInstanceOf[Upper]) "upper" else "lower", e)
    case Elt(index +: texts, false)
        if texts.size < 9 && Logic.isRepeatable(index) && texts.forall(
          _.isInstanceOf[LeafExpression]) =>
      as(CaseWhen(texts.zipWithIndex.map { case (text, n) =>
        EqualTo(index, Literal(n + 1)) -> text
      }))
    case e: Elt => Call("elt", e.children, ansi(e.failOnError))
    case e: Overlay if isText(e) => call("overlay", e)
    case e: StringInstr => Call("locate", e.children :+ Literal(1))
    case StringLocate(needle, haystack, from @ IntegerLiteral(_)) =>
      Call("locate", Seq(haystack, needle, from))
    case StringSpace(count) => Call("repeat", Seq(Literal(" "), count))
    case e @ Levenshtein(_, _, None) => call("levenshtein", e)
    case e @ StringTranslate(_, Text(from), Text(to))
        if !(from + to).exists(c => c.isSurrogate || c == 0) =>
      call("translate", e)
    case e: Mask if e.children.tail.forall(_.foldable) && isText(e) => call("mask", e)
    case e: Empty2Null if Logic.isRepeatable(e) =>
      as(If(EqualTo(e.child, Literal("")), Literal(null, StringType), e.child))
    case e @ Sha2(_, IntegerLiteral(0 | 224 | 256 | 384 | 512)) => call("sha2", e)
    case Static("Base64.encode", arguments) => Call("base64", arguments)
    case Static("CharVarcharCodegenUtils.readSidePadding", arguments) =>
      Call("read_side_padding", arguments)
    case Static("CharVarcharCodegenUtils.varcharTypeWriteSideCheck", arguments) =>
      Call("within_length", arguments)
    case Static("CharVarcharCodegenUtils.charTypeWriteSideCheck", arguments) =>
      Call(
        "read_side_padding",
        Seq(Call("within_length", arguments).as(StringType), arguments.last))
    case Static("ExpressionImplUtils.isLuhnNumber", arguments) => Call("luhn_check", arguments)
    case Static(
          "ExpressionImplUtils.validateUTF8String" | "ExpressionImplUtils.tryValidateUTF8String",
          arguments) =>
      Call("valid_utf8", arguments)
    case Static("ByteArrayMethods.contains", arguments) => Call("contains", arguments)
    case Static("ByteArrayMethods.startsWith", arguments) => Call("starts_with", arguments)
    case Static("ByteArrayMethods.endsWith", arguments) => Call("ends_with", arguments)
    case Static("Encode.encode" | "StringDecode.decode", Seq(value, Unicode(), _*)) =>
      Call("valid_utf8", Seq(value))
    case e @ (_: Encode | _: StringDecode) if Unicode.unapply(e.children(1)) =>
      Call("valid_utf8", e.children.take(1))
    case Static("UrlCodec.encode", Seq(value, _*)) => Call("url_encode", Seq(value))
    case Static("UrlCodec.decode", Seq(value, _*)) => Call("url_decode", Seq(value))
    case e @ ParseUrl(Seq(_, Text(_)), _) => call("parse_url", e)
    case e @ ParseUrl(Seq(_, Text("QUERY"), Text(key)), _) if key.matches("""[\w-]+""") =>
      call("parse_url", e)
  }

  private val patterns: Table = {
    case Like(value, Text(pattern), escape)
        if pattern.contains('%') && !pattern.exists(Set('_', escape)) =>
      Call("like", value +: pattern.split("%", -1).toSeq.map(Literal(_)))
    case Like(value, Text(pattern), escape) if JavaRegex.ofLike(pattern, escape).nonEmpty =>
      Call("regexp_like", Seq(value, Literal(JavaRegex.ofLike(pattern, escape).get)))
    case LikeAll(value, all) if Logic.isRepeatable(value) => Call("and", likes(value, all))
    case LikeAny(value, all) if Logic.isRepeatable(value) => Call("or", likes(value, all))
    case NotLikeAll(value, all) if Logic.isRepeatable(value) =>
      Call("and", likes(value, all).map(Not(_)))
    case NotLikeAny(value, all) if Logic.isRepeatable(value) =>
      Call("or", likes(value, all).map(Not(_)))
    case RLike(value, Regex(regex)) => Call("regexp_like", Seq(value, regex))
    case RegExpInStr(value, Regex(regex), IntegerLiteral(_)) =>
      Call("regexp_instr", Seq(value, regex))
    case RegExpExtract(value, Regex(regex), group @ IntegerLiteral(_)) =>
      Call("regexp_extract", Seq(value, regex, group))
    case RegExpExtractAll(value, Regex(regex), group @ IntegerLiteral(_)) =>
      Call("regexp_extract_all", Seq(value, regex, group))
    case RegExpReplace(value, Regex(regex), replacement @ Text(_), IntegerLiteral(1)) =>
      Call("regexp_replace", Seq(value, regex, replacement))
    case StringSplit(value, Text(Separator(literal)), IntegerLiteral(limit)) if limit <= 0 =>
      Call("split_literally", Seq(value, Literal(literal.takeRight(1))))
    case StringSplit(value, Text(JavaRegex(regex)), limit @ IntegerLiteral(_))
        if !regex.canBeEmpty =>
      Call("regexp_split", Seq(value, Literal(regex.text), limit))
  }

  /** A pattern that is one character, standing for itself. */
  private val Separator = """([ -~\t&&[^.$|()\[{^?*+\\]]|\\\p{Punct})""".r

  val table: Table = text.orElse(patterns).orElse(simple)

  private object Regex {
    def unapply(e: Expression): Option[Literal] =
      Text.unapply(e).flatMap(JavaRegex.unapply).map(regex => Literal(regex.text))
  }

  private object Unicode {
    def unapply(e: Expression): Boolean = Text.unapply(e).exists(_.equalsIgnoreCase("UTF-8"))
  }

  private def likes(value: Expression, patterns: Seq[UTF8String]) =
    patterns.map(pattern => new Like(value, Literal(pattern, StringType)))
}
