package dev.keepwarm.spring.calls;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.cache.annotation.AnnotationCacheOperationSource;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationSource;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.KotlinDetector;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ConcurrentReferenceHashMap;

/**
 * A bean's method that reads a cache.
 *
 * @param changesCaches whether it puts or evicts too
 */
public record CachedMethod(
    String beanName,
    Class<?> beanType,
    Method method,
    CacheableOperation operation,
    boolean changesCaches) {
  private static final Map<List<Object>, Type> VALUE_TYPES = new ConcurrentReferenceHashMap<>();
  private static final ClassValue<Boolean> PUBLISHERS =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return !CompletionStage.class.isAssignableFrom(type)
              && ReactiveAdapterRegistry.getSharedInstance().getAdapter(type) != null;
        }
      };

  /** Every such method of the application, by the name of its cache. */
  public static Map<String, List<CachedMethod>> findAll(ConfigurableListableBeanFactory beans) {
    CacheOperationSource source = new AnnotationCacheOperationSource(false);
    Map<String, List<CachedMethod>> found = new TreeMap<>();
    for (String bean : beans.getBeanDefinitionNames()) {
      Class<?> known =
          ScopedProxyUtils.isScopedTarget(bean)
              ? null
              : AutoProxyUtils.determineTargetClass(beans, bean);
      if (known == null || !source.isCandidateClass(known)) {
        continue;
      }
      Class<?> type = ClassUtils.getUserClass(known);
      MethodIntrospector.selectMethods(
              type,
              (MethodIntrospector.MetadataLookup<Collection<CacheOperation>>)
                  method -> operationsOf(source, method, type))
          .forEach(
              (method, all) -> {
                boolean changes = !all.stream().allMatch(CacheableOperation.class::isInstance);
                for (CacheOperation operation : all) {
                  if (operation instanceof CacheableOperation reads) {
                    for (String cache : reads.getCacheNames()) {
                      found
                          .computeIfAbsent(cache, name -> new ArrayList<>())
                          .add(new CachedMethod(bean, type, method, reads, changes));
                    }
                  }
                }
              });
    }
    return found;
  }

  private static @Nullable Collection<CacheOperation> operationsOf(
      CacheOperationSource source, Method method, Class<?> type) {
    Collection<CacheOperation> own = source.getCacheOperations(method, type);
    EachMethod each =
        EachMethod.annotationOf(method, type) == null ? null : EachMethod.of(method, type);
    return each == null
        ? own
        : Stream.concat(
                Stream.of(each.operation()), Stream.ofNullable(own).flatMap(Collection::stream))
            .toList();
  }

  /** Null unless it caches each element of its result. */
  public @Nullable EachMethod each() {
    return EachMethod.of(method, beanType);
  }

  /** The types of the arguments that its default keys are made of. */
  public Class<?>[] keyTypes() {
    EachMethod each = each();
    return each == null ? method.getParameterTypes() : new Class<?>[] {each.idType()};
  }

  /**
   * Whether Spring handles its result as a publisher, as it does a Kotlin {@code suspend}
   * function's.
   */
  public static boolean isReactive(Method method) {
    return PUBLISHERS.get(method.getReturnType()) || KotlinDetector.isSuspendingFunction(method);
  }

  /**
   * What Spring caches of a method's result: the contents of an Optional, a future or a publisher.
   */
  public static Type valueType(Method method, Class<?> beanType) {
    return VALUE_TYPES.computeIfAbsent(
        List.of(method, beanType),
        unused -> {
          EachMethod each = EachMethod.of(method, beanType);
          if (each != null) {
            return each.valueType();
          }
          // Behind an interface's proxy, such as a repository's, only the interface has the types.
          boolean implemented =
              !Proxy.isProxyClass(beanType)
                  && method.getDeclaringClass().isAssignableFrom(beanType);
          Method specific =
              implemented ? ClassUtils.getMostSpecificMethod(method, beanType) : method;
          ResolvableType type =
              ResolvableType.forType(
                  GenericTypeResolver.resolveType(resultType(specific), beanType));
          ReactiveAdapter reactive =
              ReactiveAdapterRegistry.getSharedInstance().getAdapter(type.toClass());
          if (reactive != null && reactive.isMultiValue()) {
            return ResolvableType.forClassWithGenerics(List.class, type.getGeneric(0)).getType();
          }
          return reactive != null
                  || type.toClass() == Optional.class
                  || type.toClass() == CompletableFuture.class
              ? type.getGeneric(0).resolve() == null ? Object.class : type.getGeneric(0).getType()
              : type.getType();
        });
  }

  /** A {@code suspend} function that gives a T takes a {@code Continuation<? super T>} last. */
  private static Type resultType(Method method) {
    return KotlinDetector.isSuspendingFunction(method)
            && method.getGenericParameterTypes()[method.getParameterCount() - 1]
                instanceof ParameterizedType continuation
            && continuation.getActualTypeArguments()[0] instanceof WildcardType result
        ? result.getLowerBounds()[0]
        : method.getGenericReturnType();
  }

  /** As one of this proxy's interfaces declares it. */
  static Method declarationOf(Method method, Class<?> proxy) {
    return Stream.of(proxy.getInterfaces())
        .flatMap(
            type ->
                Stream.ofNullable(
                    ClassUtils.getMethodIfAvailable(
                        type, method.getName(), method.getParameterTypes())))
        .findFirst()
        .orElse(method);
  }

  public List<Type> parameterTypes() {
    Method declared = Proxy.isProxyClass(beanType) ? declarationOf(method, beanType) : method;
    return Stream.of(declared.getGenericParameterTypes())
        .map(type -> GenericTypeResolver.resolveType(type, beanType))
        .toList();
  }

  /** The same in every instance of the application. */
  public String id() {
    return beanName
        + "."
        + method.getName()
        + Stream.of(method.getParameterTypes())
            .map(Class::getTypeName)
            .collect(joining(",", "(", ")"));
  }

  /** Whether the other is this method, or one that it implements. */
  public boolean isCalledAs(Method other) {
    return method.getName().equals(other.getName())
        && Arrays.equals(
            method.getParameterTypes(),
            (Proxy.isProxyClass(beanType) ? other : AopUtils.getMostSpecificMethod(other, beanType))
                .getParameterTypes());
  }

  /**
   * Whether its keys are made of its arguments, unless the application has a generator of its own.
   */
  public boolean hasDefaultKey() {
    return operation.getKeyGenerator().isEmpty()
        && (operation.getKey().isEmpty()
            || (method.getParameterCount() == 1
                && List.of("#p0", "#a0", "#" + method.getParameters()[0].getName())
                    .contains(operation.getKey().strip())));
  }

  @Override
  public String toString() {
    return (Proxy.isProxyClass(beanType) ? beanName : beanType.getSimpleName())
        + "."
        + method.getName();
  }
}
