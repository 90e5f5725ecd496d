package dev.keepwarm.spring.calls;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Date;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Compares a value with what was read back of it, field by field, whatever its equals says. */
public final class Likeness {
  private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());

  private Likeness() {}

  /** Where and how they differ, without their contents; null if they do not. */
  public static @Nullable String difference(@Nullable Object value, @Nullable Object copy) {
    String found = new Likeness().compare(value, copy);
    return found == null ? null : "value" + found;
  }

  // A Timestamp comes back as a Date, whose equals compares their instants.
  @SuppressWarnings({"JavaUtilDate", "UndefinedEquals"})
  private @Nullable String compare(@Nullable Object value, @Nullable Object copy) {
    if (value == null || copy == null) {
      return value == null && copy == null
          ? null
          : value == null ? " is null, and comes back set" : " is lost";
    }
    if (isUnloaded(value) || isUnloaded(copy)) {
      return isUnloaded(value) && isUnloaded(copy) ? null : " is lazy on one side";
    }
    if (value instanceof Set<?> set && copy instanceof Set<?> other && set.size() == other.size()) {
      return inOrder(set, other) == null
              || set.equals(other)
              || set.stream()
                  .allMatch(item -> other.stream().anyMatch(each -> difference(item, each) == null))
          ? null
          : " comes back with other items";
    }
    if (value instanceof Collection<?> items && copy instanceof Collection<?> other) {
      return inOrder(items, other);
    }
    if (value instanceof Map<?, ?> map && copy instanceof Map<?, ?> other) {
      return !map.keySet().equals(other.keySet())
          ? " comes back with other keys"
          : inOrder(map.values(), map.keySet().stream().map(other::get).toList());
    }
    if (value instanceof Date date && copy instanceof Date other) {
      return other.equals(date) ? null : " comes back changed";
    }
    if (!isOfClass(value, copy.getClass())) {
      return " is a "
          + value.getClass().getSimpleName()
          + ", and comes back as a "
          + copy.getClass().getSimpleName();
    }
    if (value instanceof Object[] items) {
      return inOrder(Arrays.asList(items), Arrays.asList((Object[]) copy));
    }
    if (value instanceof Optional<?> optional) {
      return compare(optional.orElse(null), ((Optional<?>) copy).orElse(null));
    }
    if (value instanceof Enum || value.getClass().isArray() || !isOpen(value.getClass())) {
      return Objects.deepEquals(value, copy) || value.toString().equals(copy.toString())
          ? null
          : " comes back changed";
    }
    return seen.add(copy) ? byFields(value, copy) : null;
  }

  /** A lazy collection that has left its session throws on any use. */
  private static boolean isUnloaded(Object value) {
    try {
      return (value instanceof Collection<?> items
              ? items.size()
              : value instanceof Map<?, ?> map ? map.size() : 0)
          < 0;
    } catch (RuntimeException detached) {
      return true;
    }
  }

  private static boolean isOfClass(Object value, Class<?> type) {
    return value.getClass() == type;
  }

  private static boolean isOpen(Class<?> type) {
    return type.getModule().isOpen(type.getPackageName(), Likeness.class.getModule());
  }

  private @Nullable String inOrder(Collection<?> items, Collection<?> copies) {
    if (items.size() != copies.size()) {
      return " comes back with another size";
    }
    Iterator<?> copy = copies.iterator();
    for (Object item : items) {
      String found = compare(item, copy.next());
      if (found != null) {
        return "[]" + found;
      }
    }
    return null;
  }

  private @Nullable String byFields(Object value, Object copy) {
    for (Class<?> type = value.getClass();
        type != null && isOpen(type);
        type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers())
            && !Modifier.isTransient(field.getModifiers())
            && !field.isSynthetic()) {
          ReflectionUtils.makeAccessible(field);
          String found =
              compare(
                  ReflectionUtils.getField(field, value), ReflectionUtils.getField(field, copy));
          if (found != null) {
            return "." + field.getName() + found;
          }
        }
      }
    }
    return null;
  }
}
