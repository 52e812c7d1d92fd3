package dev.ferro.bridge

/** A fault in the engine, or damaged bytes that it was given. */
class FerroException(message: String) extends RuntimeException(message)

/** Thrown by the engine, to be replaced by Spark's own error for a sum that overflows. */
private class LongOverflow(message: String) extends RuntimeException(message)
