package dev.keepwarm.spring;

import dev.keepwarm.Codec;
import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.json.JsonMapper;

/**
 * One cache's values as JSON. The type to read comes from the calling method, never from the data.
 */
final class Values implements Codec<Values.Stored> {
  /** A value's JSON, and the object if it has been read as the cache's usual type. */
  record Stored(byte[] json, @Nullable Object usual) {}

  private final JsonMapper mapper;
  private final Type usualType;

  /** The usual type is {@code Object} if the cache's methods disagree. */
  Values(JsonMapper mapper, Type usualType) {
    this.mapper = mapper;
    this.usualType = usualType;
  }

  Type usualType() {
    return usualType;
  }

  Stored store(@Nullable Object value, Type declared) {
    JavaType type = mapper.constructType(declared);
    // Only a container needs its declared type, for its elements' own type names.
    return new Stored(
        type.isContainerType() && type.getRawClass().isInstance(value)
            ? mapper.writerFor(type).writeValueAsBytes(value)
            : mapper.writeValueAsBytes(value),
        null);
  }

  @Nullable Object read(@Nullable Stored stored, Type type) {
    if (stored == null) {
      return null;
    }
    return type.equals(usualType)
        ? stored.usual()
        : mapper.readValue(stored.json(), mapper.constructType(type));
  }

  @Override
  public byte[] encode(Stored value) {
    return value.json();
  }

  @Override
  public Stored decode(byte[] bytes) {
    return new Stored(bytes, mapper.readValue(bytes, mapper.constructType(usualType)));
  }
}
