package dev.keepwarm.spring.json;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import dev.keepwarm.Codec;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.spring.calls.Likeness;
import dev.keepwarm.spring.guard.Stored;
import dev.keepwarm.spring.properties.CacheSetup;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import java.io.IOException;
import java.lang.reflect.Type;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One cache's values as JSON, or through its own codec. The type to read comes from the
 * application's code, never from the data.
 */
final class Values implements Codec<Stored> {
  /** A value cannot be read as this type. */
  static final class UnfitException extends Exception {
    private static final long serialVersionUID = 1;

    UnfitException() {
      super("the value does not fit the cache's format", null, false, false);
    }
  }

  private static final Logger log = LoggerFactory.getLogger(Values.class);

  private final String cache;
  private final Mapper mapper;
  private final @Nullable Codec<Object> codec;
  private final Type usualType;
  private final boolean verifies;
  private final int maxSize;
  private final Throttle warnings = new Throttle();

  /** The usual type is {@code Object} if the cache's methods disagree. */
  Values(
      CacheSetup setup, Mapper mapper, @Nullable Codec<Object> codec, Type usualType, int maxSize) {
    cache = setup.springName();
    verifies =
        codec == null
            && requireNonNullElse(setup.get(KeepwarmProperties.CacheSettings::verifyValues), true);
    this.mapper = mapper;
    this.codec = codec;
    this.usualType = usualType;
    this.maxSize = maxSize;
  }

  Type usualType() {
    return usualType;
  }

  /** Whether values are read without being told their type. */
  boolean hasCodec() {
    return codec != null;
  }

  /** Null, once the log has the reason, if the value would not read back the same. */
  @Nullable Stored store(@Nullable Object value, Type declared, Map<Type, String> unstored) {
    String problem;
    try {
      byte[] bytes =
          codec == null ? mapper.write(value, declared) : codec.encode(requireNonNull(value));
      problem =
          bytes.length > maxSize
              ? "it is over max-value-size"
              : verifies ? Likeness.difference(value, mapper.read(bytes, declared)) : null;
      if (problem == null) {
        unstored.remove(declared);
        return new Stored(bytes, value, null);
      }
    } catch (IOException | RuntimeException | StackOverflowError e) {
      // The message may quote the value.
      problem =
          "writing and reading it as "
              + declared.getTypeName()
              + " throws "
              + e.getClass().getSimpleName();
    }
    unstored.put(declared, problem);
    if (warnings.allow(declared.getTypeName())) {
      log.warn(
          "Cache {} does not store a value: {}. Give the cache a codec, or use keepwarm.format: spring. If the difference is meant, set the cache's verify-values to false",
          cache,
          problem);
    }
    return null;
  }

  /** Throws an {@link UnfitException} if the value is of another type. */
  @Nullable Object read(Stored stored, Type type) throws UnfitException {
    if (stored.isAbsent()) {
      return null;
    }
    try {
      return codec != null || type.equals(usualType)
          ? stored.usual()
          : mapper.read(stored.bytes(), type);
    } catch (IOException | RuntimeException e) {
      if (warnings.allow("read")) {
        log.warn("Cache {} holds a value that is not a {}", cache, type.getTypeName());
      }
      throw new UnfitException();
    }
  }

  /** Whether these bytes could be one of this format's values, of any type. */
  boolean isWellFormed(byte[] bytes) {
    try {
      return codec != null
          || !Json.MAPPER
              .reader()
              .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
              .readTree(bytes)
              .isMissingNode();
    } catch (IOException e) {
      return e instanceof StreamConstraintsException;
    }
  }

  @Override
  public byte[] encode(Stored value) {
    return value.bytes();
  }

  @Override
  public Stored decode(byte[] bytes) throws IOException {
    return new Stored(
        bytes, codec == null ? mapper.read(bytes, usualType) : codec.decode(bytes), null);
  }
}
