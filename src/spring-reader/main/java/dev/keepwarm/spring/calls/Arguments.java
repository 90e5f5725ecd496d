package dev.keepwarm.spring.calls;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.KeyDeserializer;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.ValueInstantiator;
import com.fasterxml.jackson.databind.deser.ValueInstantiators;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.internal.codec.JsonCodec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URL;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Pageable;
import org.springframework.objenesis.SpringObjenesis;

/**
 * Copies an argument to JSON and back, field by field. Annotations are ignored, so the declared
 * type alone says which classes are made.
 */
public final class Arguments {
  public static final int MAX_BYTES = 64 << 10;

  /** Reading one would load a class or ask a name server. */
  private static final List<Class<?>> FORBIDDEN =
      List.of(Type.class, URL.class, InetAddress.class, InetSocketAddress.class);

  /** Abstract types for which there is a usual class. */
  private static final List<Class<?>> USUAL =
      List.of(
          Iterable.class,
          Map.class,
          CharSequence.class,
          Number.class,
          Pageable.class,
          ZoneId.class,
          Enum.class);

  private static final ObjectMapper MAPPER =
      ((JsonMapper) JsonCodec.DEFAULT_MAPPER)
          .rebuild()
          .disable(MapperFeature.USE_ANNOTATIONS)
          .disable(SerializationFeature.FAIL_ON_EMPTY_BEANS)
          .disable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .visibility(PropertyAccessor.GETTER, JsonAutoDetect.Visibility.NONE)
          .visibility(PropertyAccessor.IS_GETTER, JsonAutoDetect.Visibility.NONE)
          .visibility(PropertyAccessor.SETTER, JsonAutoDetect.Visibility.NONE)
          .visibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
          .addModule(new ByFields())
          .build();

  private Arguments() {}

  /** False if no argument of this type can be copied. True promises nothing of one argument. */
  public static boolean mayCopy(Type declared) {
    Class<?> type = MAPPER.constructType(declared).getRawClass();
    return FORBIDDEN.stream().noneMatch(each -> each.isAssignableFrom(type))
        && (type.isPrimitive()
            || type.isArray()
            || !Modifier.isAbstract(type.getModifiers())
            || type == Serializable.class
            || USUAL.stream().anyMatch(each -> each.isAssignableFrom(type)));
  }

  /**
   * Throws an {@link IllegalArgumentException}, which quotes nothing of the value, unless the copy
   * reads back the same.
   */
  public static String write(@Nullable Object value, Type declared) {
    String problem;
    try {
      ByteArrayOutputStream json =
          new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int from, int length) {
              Limits.checkRange("an argument's size", size() + length, 0, MAX_BYTES);
              super.write(bytes, from, length);
            }
          };
      MAPPER.writeValue(json, value);
      String text = json.toString(UTF_8);
      problem = Likeness.difference(value, read(text, declared));
      if (problem == null) {
        return text;
      }
    } catch (IOException | RuntimeException | StackOverflowError e) {
      problem =
          mayCopy(declared)
              ? "it is over " + MAX_BYTES + " bytes, or cannot be written and read as JSON"
              : "its type does not say which class to make. Declare a record, or a value such as an id";
    }
    throw new IllegalArgumentException(
        "its "
            + MAPPER.constructType(declared).getRawClass().getSimpleName()
            + " cannot be copied: "
            + problem);
  }

  public static @Nullable Object read(String json, Type declared) throws IOException {
    return MAPPER.readValue(json, MAPPER.constructType(declared));
  }

  /** Makes objects without their constructors, and refuses the forbidden types at any depth. */
  private static final class ByFields extends SimpleModule {
    private static final long serialVersionUID = 1;
    private static final SpringObjenesis OBJECTS = new SpringObjenesis();

    ByFields() {
      super("keepwarm-arguments");
      addAbstractTypeMapping(Pageable.class, PageRequest.class);
    }

    @Override
    public void setupModule(SetupContext context) {
      super.setupModule(context);
      context.addValueInstantiators(
          new ValueInstantiators.Base() {
            @Override
            public ValueInstantiator findValueInstantiator(
                DeserializationConfig config, BeanDescription bean, ValueInstantiator usual) {
              Class<?> type = bean.getBeanClass();
              return type.isRecord()
                      || type.getModule().isNamed()
                      || bean.getType().isContainerType()
                      || !bean.getType().isConcrete()
                      || type.isEnum()
                  ? usual
                  : new ValueInstantiator.Base(type) {
                    @Override
                    public boolean canCreateUsingDefault() {
                      return true;
                    }

                    @Override
                    public Object createUsingDefault(DeserializationContext unused) {
                      return OBJECTS.newInstance(type);
                    }
                  };
            }
          });
      context.addBeanDeserializerModifier(
          new BeanDeserializerModifier() {
            @Override
            public JsonDeserializer<?> modifyDeserializer(
                DeserializationConfig config, BeanDescription bean, JsonDeserializer<?> usual) {
              refuseForbidden(bean.getBeanClass());
              return usual;
            }

            @Override
            public KeyDeserializer modifyKeyDeserializer(
                DeserializationConfig config, JavaType type, KeyDeserializer usual) {
              refuseForbidden(type.getRawClass());
              return usual;
            }
          });
    }

    private static void refuseForbidden(Class<?> type) {
      if (FORBIDDEN.stream().anyMatch(each -> each.isAssignableFrom(type))) {
        throw new IllegalArgumentException(type.getName() + " is never read from a record");
      }
    }
  }
}
