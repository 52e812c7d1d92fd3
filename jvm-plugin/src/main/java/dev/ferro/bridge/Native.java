package dev.ferro.bridge;

/** The engine's entry points. Calls on one handle must not overlap, and none may follow close. */
public final class Native {
  private Native() {}

  /** Starts an execution. The plan is decoded only if none with this id is at hand. */
  static native long open(long planId, byte[] plan, Object host);

  /** The next chunk of output, or null at the end. */
  static native byte[] next(long handle);

  /** The partition of the last chunk. */
  static native int partition(long handle);

  /** Spills the operator that holds most, if any holds memory. A callback may call this too. */
  static native boolean reclaim(long handle);

  /** Returns freed memory to the system now, and not after a while. */
  public static native void trim();

  /** Frees the execution, and returns each slot's metrics in turn. */
  static native long[] close(long handle);
}
