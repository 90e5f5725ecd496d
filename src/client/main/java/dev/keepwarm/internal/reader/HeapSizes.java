package dev.keepwarm.internal.reader;

import dev.keepwarm.Codec;
import java.io.IOException;
import java.lang.management.ManagementFactory;

/** Bounds the heap that a decoded value takes. It cannot be more than its decoding allocated. */
final class HeapSizes {
  private static final int OBJECT_BYTES = 48;
  private static final com.sun.management.ThreadMXBean THREADS =
      (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();

  /**
   * The JVM does not count a virtual thread's allocations. JSON as maps and lists takes up to about
   * this many times its text.
   */
  private static final int UNCOUNTED_FACTOR = 16;

  record Sized<V>(V value, long bytes) {}

  private HeapSizes() {}

  static <V> Sized<V> decode(Codec<V> codec, byte[] bytes) throws IOException {
    long before = THREADS.getCurrentThreadAllocatedBytes();
    V value = codec.decode(bytes);
    long allocated = THREADS.getCurrentThreadAllocatedBytes() - before;
    long size;
    if (value instanceof byte[] array) {
      size = array.length;
    } else if (value instanceof String text) {
      size = 2L * text.length();
    } else {
      // The value may also keep the array that it was given.
      size = bytes.length + (before < 0 ? (long) UNCOUNTED_FACTOR * bytes.length : allocated);
    }
    return new Sized<>(value, OBJECT_BYTES + size);
  }
}
