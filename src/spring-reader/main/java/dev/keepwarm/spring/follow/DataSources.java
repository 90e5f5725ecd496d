package dev.keepwarm.spring.follow;

import dev.keepwarm.feed.jdbc.FollowedDatabase;
import java.lang.reflect.Modifier;
import java.sql.Connection;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/**
 * Has the connections of the application's {@code DataSource} beans followed, if any cache sets
 * {@code follow}. Each bean keeps its class where it can, so its pool, its meters and its routing
 * work as before.
 */
public final class DataSources implements BeanPostProcessor, Ordered {
  /** Set when one bean gives a connection while another is asking it for one, as a router does. */
  private static final ThreadLocal<boolean @Nullable []> GIVEN = new ThreadLocal<>();

  private static final boolean HAS_DYNAMIC_ROUTER =
      ClassUtils.isPresent(
          "com.baomidou.dynamic.datasource.DynamicRoutingDataSource",
          DataSources.class.getClassLoader());

  final boolean isOn;
  private volatile @Nullable FollowedDatabase database;

  public DataSources(Environment environment) {
    // The properties' own bean would be made too early.
    isOn =
        Binder.get(environment)
            .bind("keepwarm", Bindable.mapOf(String.class, String.class))
            .orElse(Map.of())
            .entrySet()
            .stream()
            .anyMatch(
                each ->
                    each.getKey().toLowerCase(Locale.ROOT).endsWith(".follow")
                        && each.getValue().strip().equalsIgnoreCase("auto"));
  }

  /** Connections that were taken before this are not followed. */
  void start(FollowedDatabase started) {
    database = started;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (isOn) {
      OrmSessions.prepare(bean);
    }
    return bean;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!isOn
        || !(bean instanceof DataSource source)
        || ScopedProxyUtils.isScopedTarget(name)
        || onlyDelegates(bean)) {
      return bean;
    }
    return proxyOf(source);
  }

  private DataSource proxyOf(DataSource bean) {
    ProxyFactory proxy = new ProxyFactory(bean);
    proxy.setProxyTargetClass(canKeepItsClass(bean.getClass()));
    proxy.addAdvice((MethodInterceptor) this::invoke);
    return (DataSource) proxy.getProxy(bean.getClass().getClassLoader());
  }

  /** A pool that declares its own class of connection, as Druid does, could not give a proxy. */
  private static boolean canKeepItsClass(Class<?> type) {
    return !Modifier.isFinal(type.getModifiers())
        && Stream.of(type.getMethods())
            .filter(method -> method.getName().equals("getConnection"))
            .allMatch(
                method ->
                    method.getReturnType() == Connection.class
                        && !Modifier.isFinal(method.getModifiers()));
  }

  /** To a bean that is followed by itself, as Spring's lazy and transaction-aware proxies do. */
  private static boolean onlyDelegates(Object bean) {
    BeanWrapperImpl properties = new BeanWrapperImpl(bean);
    return properties.isReadableProperty("targetDataSource")
        && AopUtils.isAopProxy(properties.getPropertyValue("targetDataSource"));
  }

  private @Nullable Object invoke(MethodInvocation call) throws Throwable {
    FollowedDatabase followed = database;
    if (followed == null
        || !call.getMethod().getName().equals("getConnection")
        || (HAS_DYNAMIC_ROUTER && DynamicRouters.follow(call.getThis(), this::proxyOf))) {
      return call.proceed();
    }
    boolean[] outer = GIVEN.get();
    boolean[] byInner = {false};
    GIVEN.set(byInner);
    try {
      Object connection = call.proceed();

      if (outer != null) {
        outer[0] = true;
      }
      return byInner[0] || connection == null
          ? connection
          : followed.watch((Connection) connection);
    } finally {
      GIVEN.set(outer);
    }
  }

  @Override
  public int getOrder() {
    return Ordered.LOWEST_PRECEDENCE;
  }
}
