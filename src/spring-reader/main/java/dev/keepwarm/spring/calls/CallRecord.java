package dev.keepwarm.spring.calls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Json;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.jspecify.annotations.Nullable;

/**
 * The call that made a key's value.
 *
 * @param method a {@link CachedMethod#id}, which is only ever compared with those of the cache's
 *     own methods
 * @param arguments each as JSON
 * @param context each context bean's value as JSON
 * @param locale the language tag and the zone of Spring's own locale, as far as the caller had them
 * @param values digests of the values that this call has made, which tell them from one that was
 *     put by hand
 */
public record CallRecord(
    String method,
    List<String> arguments,
    Map<String, String> context,
    List<String> locale,
    List<String> values,
    Proof proof) {
  /** What shows that the call gives the same without its caller. */
  public enum Proof {
    NONE,

    CALL,
    REFUTED
  }

  /** A record from before 0.3 has neither. */
  public CallRecord {
    locale = requireNonNullElse(locale, List.of());
    proof = requireNonNullElse(proof, Proof.NONE);
  }

  public static final int MAX_BYTES = 4 * Arguments.MAX_BYTES;
  private static final String VERSION = "1 ";
  private static final int HEAD_LENGTH = VERSION.length() + 64;

  /** The same call, once it has made these values. */
  public CallRecord of(List<byte[]> made) {
    return new CallRecord(
        method, arguments, context, locale, made.stream().map(CallRecord::digest).toList(), proof);
  }

  public CallRecord with(Proof other) {
    return new CallRecord(method, arguments, context, locale, values, other);
  }

  public boolean isSameCall(CallRecord other) {
    return of(List.of()).with(other.proof).equals(other.of(List.of()));
  }

  public boolean hasMade(byte[] value) {
    return values.contains(digest(value));
  }

  private static String digest(byte[] value) {
    return DigestUtils.sha256Hex(value).substring(0, 16);
  }

  /** Signed for this one key. */
  public byte[] write(String redisKey, String secret) {
    String json = new String(Json.write(this), UTF_8);
    return (head(redisKey, json, secret) + json).getBytes(UTF_8);
  }

  /** Null unless these bytes were written for this key, with this secret. */
  public static @Nullable CallRecord read(byte[] bytes, String redisKey, String secret) {
    if (bytes.length <= HEAD_LENGTH) {
      return null;
    }
    byte[] json = Arrays.copyOfRange(bytes, HEAD_LENGTH, bytes.length);
    return MessageDigest.isEqual(
            Arrays.copyOf(bytes, HEAD_LENGTH),
            head(redisKey, new String(json, UTF_8), secret).getBytes(UTF_8))
        ? Json.readOrNull(json, CallRecord.class)
        : null;
  }

  private static String head(String redisKey, String json, String secret) {
    return VERSION
        + new HmacUtils(HmacAlgorithms.HMAC_SHA_256, secret)
            .hmacHex(redisKey.length() + ":" + redisKey + json);
  }

  /** Arguments never reach a log. */
  @Override
  public String toString() {
    return method;
  }
}
