package dev.keepwarm.spring.calls;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import dev.keepwarm.spring.CacheableEach;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.cache.interceptor.SimpleKeyGenerator;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.MethodClassKey;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.expression.Expression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.util.ConcurrentReferenceHashMap;

/**
 * A method with {@link CacheableEach}.
 *
 * @param keyOf null if it returns a map
 */
public record EachMethod(
    CacheableOperation operation,
    Class<?> idType,
    ResolvableType elementType,
    boolean takesASet,
    @Nullable Expression keyOf) {
  private static final Map<MethodClassKey, Optional<EachMethod>> KNOWN =
      new ConcurrentReferenceHashMap<>();

  /** Null if it is not annotated. Throws if it does not have such a method's shape. */
  public static @Nullable EachMethod of(Method method, Class<?> beanType) {
    return KNOWN
        .computeIfAbsent(
            new MethodClassKey(method, beanType),
            first -> {
              CacheableEach annotation = annotationOf(method, beanType);
              return Optional.ofNullable(annotation).map(found -> read(found, method, beanType));
            })
        .orElse(null);
  }

  public static @Nullable CacheableEach annotationOf(Method method, Class<?> beanType) {
    return AnnotatedElementUtils.findMergedAnnotation(
        AopUtils.getMostSpecificMethod(method, beanType), CacheableEach.class);
  }

  private static EachMethod read(CacheableEach annotation, Method called, Class<?> beanType) {
    Method method =
        Proxy.isProxyClass(beanType)
            ? CachedMethod.declarationOf(called, beanType)
            : AopUtils.getMostSpecificMethod(called, beanType);
    Class<?> returns = method.getReturnType();
    boolean isMap = Map.class.isAssignableFrom(returns);
    Class<?> takes = method.getParameterCount() == 1 ? method.getParameterTypes()[0] : Object.class;
    String fault =
        !Iterable.class.isAssignableFrom(takes)
                || !(takes.isAssignableFrom(ArrayList.class)
                    || takes.isAssignableFrom(LinkedHashSet.class))
            ? "must take one parameter, a Collection, List or Set of ids, as any other would not be a part of the keys"
            : !(isMap
                    ? returns.isAssignableFrom(LinkedHashMap.class)
                    : Iterable.class.isAssignableFrom(returns)
                        && returns.isAssignableFrom(ArrayList.class))
                ? "must return a Map or a List"
                : isMap != annotation.keyOf().isBlank()
                    ? isMap
                        ? "returns a Map, whose keys are the ids; remove keyOf"
                        : "returns a list, and so needs keyOf, such as \"#element.id\""
                    : !isMap && !annotation.keyOf().contains("#element")
                        ? "has a keyOf that does not use #element; write it like \"#element.id\""
                        : AnnotatedElementUtils.hasAnnotation(method, Cacheable.class)
                            ? "cannot have @Cacheable too"
                            : null;
    if (fault != null) {
      throw new IllegalArgumentException(
          "With @CacheableEach, "
              + method.getDeclaringClass().getSimpleName()
              + "."
              + method.getName()
              + " "
              + fault);
    }
    CacheableOperation.Builder operation = new CacheableOperation.Builder();
    operation.setName(method.toString());
    operation.setCacheName(annotation.value());
    operation.setCacheManager(annotation.cacheManager());
    ResolvableType result = resolved(method.getGenericReturnType(), beanType);
    ResolvableType element =
        isMap ? result.asMap().getGeneric(1) : result.as(Iterable.class).getGeneric(0);
    return new EachMethod(
        operation.build(),
        resolved(method.getGenericParameterTypes()[0], beanType)
            .as(Iterable.class)
            .getGeneric(0)
            .toClass(),
        element,
        !takes.isAssignableFrom(ArrayList.class),
        isMap ? null : new SpelExpressionParser().parseExpression(annotation.keyOf()));
  }

  private static ResolvableType resolved(Type type, Class<?> beanType) {
    return ResolvableType.forType(GenericTypeResolver.resolveType(type, beanType));
  }

  /** As Spring's own generator makes it for a method of one id. */
  public Object keyFor(Object id) {
    return SimpleKeyGenerator.generateKey(id);
  }

  /** What a cache holds for an id. */
  public Type valueType() {
    return elementType.hasGenerics() && !elementType.hasUnresolvableGenerics()
        ? ResolvableType.forClassWithGenerics(elementType.toClass(), elementType.getGenerics())
            .getType()
        : elementType.toClass();
  }

  /** A new one each time, as the method may change it. */
  public Collection<Object> argumentOf(Collection<?> ids) {
    return takesASet ? new LinkedHashSet<>(ids) : new ArrayList<>(ids);
  }

  /** Each element of a result but null, with the id that it claims. */
  public List<Map.Entry<@Nullable Object, Object>> elementsOf(@Nullable Object result) {
    List<Map.Entry<@Nullable Object, Object>> all = new ArrayList<>();
    if (result instanceof Map<?, ?> byId) {
      byId.entrySet().stream()
          .filter(each -> each.getValue() != null)
          .forEach(each -> all.add(new AbstractMap.SimpleEntry<>(each.getKey(), each.getValue())));
    } else if (result != null) {
      StandardEvaluationContext context = new StandardEvaluationContext();
      for (Object element : (Iterable<?>) result) {
        if (element != null) {
          context.setVariable("element", element);
          all.add(new AbstractMap.SimpleEntry<>(requireNonNull(keyOf).getValue(context), element));
        }
      }
    }
    return all;
  }

  public Object resultOf(List<Map.Entry<@Nullable Object, Object>> elements) {
    if (keyOf != null) {
      return elements.stream().map(Map.Entry::getValue).collect(toCollection(ArrayList::new));
    }
    Map<@Nullable Object, Object> byId = new LinkedHashMap<>();
    elements.forEach(each -> byId.put(each.getKey(), each.getValue()));
    return byId;
  }
}
