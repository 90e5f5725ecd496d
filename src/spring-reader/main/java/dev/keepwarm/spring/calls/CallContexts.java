package dev.keepwarm.spring.calls;

import static java.util.Objects.requireNonNull;

import io.micrometer.context.ThreadLocalAccessor;
import java.io.IOException;
import java.lang.reflect.Type;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TimeZone;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.i18n.LocaleContext;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.context.i18n.SimpleTimeZoneAwareLocaleContext;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;

/**
 * What a call takes from its thread, such as a tenant: Spring's locale, and the values of the
 * application's {@link ThreadLocalAccessor} beans.
 */
public final class CallContexts {
  private record Carrier(ThreadLocalAccessor<Object> accessor, Type type) {}

  private final BeanFactory factory;
  private final Map<String, Carrier> carriers = new TreeMap<>();

  @SuppressWarnings("unchecked") // Each accessor is only given values of its own type.
  public CallContexts(ConfigurableListableBeanFactory beans) {
    factory = beans;
    if (ClassUtils.isPresent(
        "io.micrometer.context.ThreadLocalAccessor", CallContexts.class.getClassLoader())) {
      for (String name : beans.getBeanNamesForType(ThreadLocalAccessor.class)) {
        ThreadLocalAccessor<Object> accessor = (ThreadLocalAccessor<Object>) beans.getBean(name);
        ResolvableType type =
            ResolvableType.forClass(accessor.getClass())
                .as(ThreadLocalAccessor.class)
                .getGeneric(0);
        if (type.resolve() == null && beans.containsBeanDefinition(name)) {
          type =
              beans
                  .getMergedBeanDefinition(name)
                  .getResolvableType()
                  .as(ThreadLocalAccessor.class)
                  .getGeneric(0);
        }
        carriers.put(
            name, new Carrier(accessor, type.hasGenerics() ? type.getType() : type.toClass()));
      }
    }
  }

  public boolean isEmpty() {
    return carriers.isEmpty();
  }

  /** This thread's values as JSON, by bean. Throws as {@link Arguments#write} does. */
  public Map<String, String> save() {
    Map<String, String> saved = new TreeMap<>();
    carriers.forEach(
        (name, carrier) ->
            saved.put(name, Arguments.write(carrier.accessor().getValue(), carrier.type())));
    return saved;
  }

  /** Throws an {@link IOException} unless exactly these beans saved the values. */
  public Map<String, @Nullable Object> read(Map<String, String> saved) throws IOException {
    if (!saved.keySet().equals(carriers.keySet())) {
      throw new IOException("other beans saved it");
    }
    Map<String, @Nullable Object> values = new HashMap<>();
    for (Map.Entry<String, Carrier> each : carriers.entrySet()) {
      values.put(
          each.getKey(),
          Arguments.read(requireNonNull(saved.get(each.getKey())), each.getValue().type()));
    }
    return values;
  }

  public static List<String> locale() {
    return LocaleContextHolder.getLocaleContext() == null
        ? List.of()
        : List.of(
            LocaleContextHolder.getLocale().toLanguageTag(),
            LocaleContextHolder.getTimeZone().getID());
  }

  public <T> T within(Map<String, @Nullable Object> values, List<String> locale, Callable<T> call)
      throws Exception {
    LocaleContext before = LocaleContextHolder.getLocaleContext();
    LocaleContextHolder.setLocaleContext(
        locale.isEmpty()
            ? null
            : new SimpleTimeZoneAwareLocaleContext(
                Locale.forLanguageTag(locale.get(0)), TimeZone.getTimeZone(locale.get(1))));
    try {
      return SecurityContexts.withNoUser(factory, inner -> () -> withBeans(values, inner), call);
    } finally {
      LocaleContextHolder.setLocaleContext(before);
    }
  }

  private <T> T withBeans(Map<String, @Nullable Object> values, Callable<T> call) throws Exception {
    Deque<Runnable> undo = new ArrayDeque<>();
    try {
      carriers.forEach(
          (name, carrier) -> {
            ThreadLocalAccessor<Object> accessor = carrier.accessor();
            Object before = accessor.getValue();
            Object value = values.get(name);
            if (value == null) {
              accessor.setValue();
            } else {
              accessor.setValue(value);
            }
            undo.push(
                () -> {
                  if (before == null) {
                    accessor.restore();
                  } else {
                    accessor.restore(before);
                  }
                });
          });
      return call.call();
    } finally {
      undo.forEach(Runnable::run);
    }
  }
}
