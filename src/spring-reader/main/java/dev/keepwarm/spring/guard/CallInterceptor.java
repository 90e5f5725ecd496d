package dev.keepwarm.spring.guard;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.spring.follow.FollowedCaches;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationInvocationContext;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.core.Ordered;
import org.springframework.core.PriorityOrdered;
import org.springframework.util.function.SingletonSupplier;

/** Spring's own interceptor, but it tells each guarded cache which call is using it. */
public final class CallInterceptor extends CacheInterceptor {
  private static final long serialVersionUID = 1;

  private final transient Supplier<FollowedCaches> following;

  private CallInterceptor(Supplier<FollowedCaches> following) {
    this.following = following;
  }

  /** Puts it in the place of the one that {@code @EnableCaching} makes. */
  public static final class Installer implements BeanPostProcessor, PriorityOrdered {
    private final BeanFactory beans;

    public Installer(BeanFactory beans) {
      this.beans = beans;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      if (bean.getClass() != CacheInterceptor.class) {
        return bean;
      }
      CacheInterceptor original = (CacheInterceptor) bean;
      CallInterceptor own =
          new CallInterceptor(
              SingletonSupplier.of(() -> beans.getBean(FollowedCaches.class))::obtain);
      own.configure(
          original::getErrorHandler, original::getKeyGenerator, original::getCacheResolver, null);
      own.setCacheOperationSource(original.getCacheOperationSource());
      own.setBeanFactory(beans);
      return own;
    }

    @Override
    public int getOrder() {
      return Ordered.LOWEST_PRECEDENCE;
    }
  }

  /** Null if the application's caching does not go through one. */
  public static @Nullable CallInterceptor in(BeanFactory beans) {
    return beans.getBeanProvider(CacheInterceptor.class).getIfUnique()
            instanceof CallInterceptor own
        ? own
        : null;
  }

  @Override
  protected @Nullable Object execute(
      CacheOperationInvoker invoker, Object target, Method method, @Nullable Object[] arguments) {
    Invocation call = new Invocation(target, method, arguments, getErrorHandler());
    return call.run(() -> super.execute(() -> call.invoke(invoker), target, method, arguments));
  }

  /** A first call may come when the context has closed, and gives no bean any more. */
  @Override
  public void afterSingletonsInstantiated() {
    super.afterSingletonsInstantiated();
    requireNonNull(following.get());
  }

  void noteRead(String cache) {
    following.get().noteRead(cache);
  }

  /** A manager may answer with a cache of another name, such as one for each tenant. */
  @Override
  protected Collection<? extends Cache> getCaches(
      CacheOperationInvocationContext<CacheOperation> context, CacheResolver resolver) {
    Collection<? extends Cache> caches = super.getCaches(context, resolver);
    Set<String> names = context.getOperation().getCacheNames();
    Iterator<String> declared = names.iterator();
    Invocation call = Invocation.current();
    List<Cache> bound = new ArrayList<>(caches.size());
    for (Cache cache : caches) {
      String name = names.size() == caches.size() ? declared.next() : cache.getName();
      if (context.getOperation() instanceof CacheableOperation) {
        noteRead(name);
      }
      bound.add(
          call.bind(cache, !GuardedCache.shelvesOf(name, cache).isEmpty(), context.getOperation()));
    }
    return bound;
  }
}
