package dev.keepwarm.spring.library;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.hibernate.boot.spi.SessionFactoryOptions;
import org.hibernate.cache.cfg.spi.DomainDataRegionBuildingContext;
import org.hibernate.cache.cfg.spi.DomainDataRegionConfig;
import org.hibernate.cache.spi.support.DomainDataStorageAccess;
import org.hibernate.cache.spi.support.RegionFactoryTemplate;
import org.hibernate.cache.spi.support.StorageAccess;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;

/** A second-level cache in one instance's memory, which hears nothing of another's writes. */
public class MapRegions extends RegionFactoryTemplate {
  private static final long serialVersionUID = 1;

  private record Region(Map<Object, Object> held) implements DomainDataStorageAccess {
    Region() {
      this(new ConcurrentHashMap<>());
    }

    @Override
    public Object getFromCache(Object key, SharedSessionContractImplementor session) {
      return held.get(key);
    }

    @Override
    public void putIntoCache(Object key, Object value, SharedSessionContractImplementor session) {
      held.put(key, value);
    }

    @Override
    public boolean contains(Object key) {
      return held.containsKey(key);
    }

    @Override
    public void evictData() {
      held.clear();
    }

    @Override
    public void evictData(Object key) {
      held.remove(key);
    }

    @Override
    public void release() {}
  }

  @Override
  protected DomainDataStorageAccess createDomainDataStorageAccess(
      DomainDataRegionConfig config, DomainDataRegionBuildingContext context) {
    return new Region();
  }

  @Override
  protected StorageAccess createQueryResultsRegionStorageAccess(
      String name, SessionFactoryImplementor sessions) {
    return new Region();
  }

  @Override
  protected StorageAccess createTimestampsRegionStorageAccess(
      String name, SessionFactoryImplementor sessions) {
    return new Region();
  }

  @Override
  protected void prepareForUse(SessionFactoryOptions options, Map<String, Object> settings) {}

  @Override
  protected void releaseFromUse() {}
}
