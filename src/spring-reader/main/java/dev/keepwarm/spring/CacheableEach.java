package dev.keepwarm.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Caches each element that a method gives for a collection of ids. The entries are those of {@code
 * Cacheable} on a method of one id, so the two share them and their evictions.
 *
 * <p>The method takes only the ids, and is called with those that are missing. It returns a {@code
 * Map} by id, or a {@code List}, which comes back in the order of the ids. An id with no element is
 * left out, and is not cached.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface CacheableEach {
  /** The cache's name. */
  String value();

  /** For a list: SpEL for the id of an {@code #element}, such as {@code #element.id}. */
  String keyOf() default "";

  /** The name of a {@code CacheManager} bean, if it is not the usual one. */
  String cacheManager() default "";
}
