package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.core.Json;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The two forms in which a mark has a note, which {@code marks.lua} describes. */
final class Notes {
  /** Up to this size of its fields and their names, Redis packs a hash. */
  private static final int MAX_PACKED_BYTES = 64;

  private static final int EXPIRY_AND_DIGEST_BYTES = 22;
  static final int TIME_BYTES = 6;
  static final int LOAD_BYTES = 5;

  private Notes() {}

  /** Null if it is not short. */
  static byte @Nullable [] packed(byte[] redisKey, KnownValues.Note note) {
    byte[] basis = note.basis().getBytes(UTF_8);
    ByteBuffer packed = ByteBuffer.allocate(TIME_BYTES + LOAD_BYTES + basis.length);
    if (!note.tags().isEmpty()
        || Math.max(redisKey.length, EXPIRY_AND_DIGEST_BYTES + packed.capacity())
            > MAX_PACKED_BYTES) {
      return null;
    }
    put(packed, note.at(), TIME_BYTES);
    put(packed, note.load(), LOAD_BYTES);
    return packed.put(basis).array();
  }

  static KnownValues.@Nullable Note read(byte[] bytes, boolean isPacked) {
    int fixed = TIME_BYTES + LOAD_BYTES;
    return !isPacked
        ? Json.readOrNull(bytes, KnownValues.Note.class)
        : new KnownValues.Note(
            1,
            new String(bytes, fixed, bytes.length - fixed, UTF_8),
            new BigInteger(1, bytes, 0, TIME_BYTES).longValue(),
            new BigInteger(1, bytes, TIME_BYTES, LOAD_BYTES).longValue(),
            List.of());
  }

  /** As Lua's {@code struct} reads an unsigned number of this size. */
  static void put(ByteBuffer into, long number, int bytes) {
    into.put(
        ByteBuffer.allocate(Long.BYTES).putLong(Math.max(0, number)).array(),
        Long.BYTES - bytes,
        bytes);
  }
}
