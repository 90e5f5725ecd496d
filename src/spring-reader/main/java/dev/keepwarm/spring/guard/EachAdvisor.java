package dev.keepwarm.spring.guard;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.spring.CacheableEach;
import dev.keepwarm.spring.calls.EachMethod;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.BeanFactoryCacheOperationSourceAdvisor;
import org.springframework.cache.interceptor.CacheOperationInvocationContext;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.cache.interceptor.SimpleCacheResolver;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.util.function.SingletonSupplier;

/** Gives {@link CacheableEach} its effect, at the place in the advice that Spring's caching has. */
public final class EachAdvisor extends StaticMethodMatcherPointcutAdvisor {
  private static final long serialVersionUID = 1;

  private record Context(
      CacheableOperation getOperation,
      Object getTarget,
      Method getMethod,
      @Nullable Object[] getArgs)
      implements CacheOperationInvocationContext<CacheableOperation> {}

  private final transient BeanFactory beans;
  private final transient Supplier<Optional<CallInterceptor>> interceptor;

  public EachAdvisor(BeanFactory beans) {
    this.beans = beans;
    interceptor =
        SingletonSupplier.of(() -> Optional.ofNullable(CallInterceptor.in(beans)))::obtain;
    setClassFilter(type -> AnnotationUtils.isCandidateClass(type, CacheableEach.class));
    setAdvice((MethodInterceptor) this::invoke);
  }

  @Override
  public boolean matches(Method method, Class<?> type) {
    return EachMethod.annotationOf(method, type) != null;
  }

  @Override
  public int getOrder() {
    BeanFactoryCacheOperationSourceAdvisor springs =
        beans.getBeanProvider(BeanFactoryCacheOperationSourceAdvisor.class).getIfUnique();
    return springs == null ? Ordered.LOWEST_PRECEDENCE : springs.getOrder();
  }

  private @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    Object target = requireNonNull(invocation.getThis());
    EachMethod method =
        EachMethod.of(invocation.getMethod(), AopProxyUtils.ultimateTargetClass(target));
    CallInterceptor caching = interceptor.get().orElse(null);
    if (method == null
        || caching == null
        || caching.getCacheResolver() == null
        || !(invocation.getArguments()[0] instanceof Iterable<?> given)) {
      return invocation.proceed();
    }
    List<Object> ids = new ArrayList<>();
    given.forEach(ids::add);
    if (ids.isEmpty() || ids.contains(null)) {
      return invocation.proceed();
    }
    String name = method.operation().getCacheNames().iterator().next();
    String manager = method.operation().getCacheManager();
    Cache cache =
        (manager.isEmpty()
                ? requireNonNull(caching.getCacheResolver())
                : new SimpleCacheResolver(beans.getBean(manager, CacheManager.class)))
            .resolveCaches(
                new Context(
                    method.operation(), target, invocation.getMethod(), invocation.getArguments()))
            .iterator()
            .next();
    caching.noteRead(name);
    Invocation call =
        new Invocation(
            target, invocation.getMethod(), invocation.getArguments(), caching.getErrorHandler());
    EachCall each =
        new EachCall(
            method,
            call,
            cache,
            !GuardedCache.shelvesOf(name, cache).isEmpty(),
            missing -> {
              try {
                return ((ProxyMethodInvocation) invocation).invocableClone(missing).proceed();
              } catch (Throwable e) {
                throw new CacheOperationInvoker.ThrowableWrapper(e);
              }
            });
    try {
      return call.run(() -> each.resolve(ids));
    } catch (CacheOperationInvoker.ThrowableWrapper e) {
      throw e.getOriginal();
    }
  }
}
