package dev.ferro.bridge

/** A fault in the engine, damaged bytes that it was given, or a fallback that is forbidden. */
class FerroException(message: String) extends RuntimeException(message)

/** Thrown by the engine, to be replaced by Spark's own error for a sum that overflows. */
private class LongOverflow(message: String) extends RuntimeException(message)
