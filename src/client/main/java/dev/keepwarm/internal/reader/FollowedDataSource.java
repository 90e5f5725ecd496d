package dev.keepwarm.internal.reader;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.feed.jdbc.FollowedDatabase;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Gives another source's connections, with their statements and commits followed. */
public record FollowedDataSource(DataSource target, FollowedDatabase database)
    implements InvocationHandler {
  public DataSource asProxy() {
    return (DataSource)
        Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {DataSource.class}, this);
  }

  /** Null unless {@link #asProxy} gave this source. */
  public static @Nullable FollowedDatabase databaseOf(DataSource source) {
    return source instanceof Proxy
            && Proxy.getInvocationHandler(source) instanceof FollowedDataSource own
        ? own.database
        : null;
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    if (method.getName().equals("equals")) {
      return proxy == arguments[0];
    }
    if (method.getName().equals("createConnectionBuilder")) {
      throw new java.sql.SQLFeatureNotSupportedException(
          "a followed source gives connections through getConnection");
    }
    try {
      Object result = method.invoke(target, arguments);
      return result instanceof Connection connection ? database.watch(connection) : result;
    } catch (InvocationTargetException e) {
      throw requireNonNull(e.getCause());
    }
  }
}
