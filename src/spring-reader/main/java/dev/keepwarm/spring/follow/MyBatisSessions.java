package dev.keepwarm.spring.follow;

import dev.keepwarm.core.load.LoadChain;
import java.util.List;
import java.util.function.Supplier;
import org.apache.ibatis.cache.Cache;
import org.apache.ibatis.mapping.MappedStatement;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.SqlSessionFactory;
import org.jspecify.annotations.Nullable;
import org.mybatis.spring.SqlSessionHolder;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.function.SingletonSupplier;

/** MyBatis's part of {@link OrmSessions}. */
final class MyBatisSessions {
  /** A mapper's cache, which has nothing for a followed load. */
  private record PassedBy(Cache cache) implements Cache {
    @Override
    public @Nullable Object getObject(Object key) {
      return LoadChain.currentTraces().isEmpty() ? cache.getObject(key) : null;
    }

    @Override
    public String getId() {
      return cache.getId();
    }

    @Override
    public void putObject(Object key, @Nullable Object value) {
      cache.putObject(key, value);
    }

    @Override
    public Object removeObject(Object key) {
      return cache.removeObject(key);
    }

    @Override
    public void clear() {
      cache.clear();
    }

    @Override
    public int getSize() {
      return cache.getSize();
    }
  }

  private final Supplier<List<Configuration>> configurations;

  /** Mappers can be added at any time. */
  private int covered;

  MyBatisSessions(ListableBeanFactory beans) {
    configurations =
        SingletonSupplier.of(
                () ->
                    beans.getBeanProvider(SqlSessionFactory.class).stream()
                        .map(SqlSessionFactory::getConfiguration)
                        .toList())
            ::obtain;
  }

  void enter() {
    coverNewMappers();
    for (Object resource : TransactionSynchronizationManager.getResourceMap().values()) {
      if (resource instanceof SqlSessionHolder holder) {
        holder.getSqlSession().clearCache();
      }
    }
  }

  private synchronized void coverNewMappers() {
    List<Configuration> caching =
        configurations.get().stream().filter(each -> !each.getCacheNames().isEmpty()).toList();
    int statements = caching.stream().mapToInt(each -> each.getMappedStatementNames().size()).sum();
    if (statements == covered) {
      return;
    }
    covered = statements;
    for (Configuration configuration : caching) {
      // The collection also holds markers for short names that are ambiguous.
      for (Object each : configuration.getMappedStatements().toArray()) {
        if (each instanceof MappedStatement statement
            && statement.getCache() != null
            && !(statement.getCache() instanceof PassedBy)) {
          new DirectFieldAccessor(statement)
              .setPropertyValue("cache", new PassedBy(statement.getCache()));
        }
      }
    }
  }
}
