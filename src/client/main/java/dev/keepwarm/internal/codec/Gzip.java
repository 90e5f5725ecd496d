package dev.keepwarm.internal.codec;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Compresses values in a format that every language reads. */
public final class Gzip {
  private static final int MAX_BYTES = 256 << 20;

  private Gzip() {}

  public static byte[] compress(byte[] plain) throws IOException {
    checkSize(plain);
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (GZIPOutputStream out = new GZIPOutputStream(packed)) {
      out.write(plain);
    }
    return packed.toByteArray();
  }

  /** Bytes without gzip's header are returned as they are. */
  public static byte[] expand(byte[] stored) throws IOException {
    if (stored.length < 2 || stored[0] != (byte) 0x1f || stored[1] != (byte) 0x8b) {
      return stored;
    }
    try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(stored))) {
      return checkSize(in.readNBytes(MAX_BYTES + 1));
    }
  }

  private static byte[] checkSize(byte[] plain) throws IOException {
    if (plain.length > MAX_BYTES) {
      throw new IOException("the value is over 256 MiB before compression");
    }
    return plain;
  }
}
