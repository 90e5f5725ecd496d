package dev.keepwarm.spring.follow;

import com.baomidou.dynamic.datasource.DynamicRoutingDataSource;
import com.baomidou.dynamic.datasource.ds.ItemDataSource;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;

/**
 * MyBatis-Plus's router has transactions of its own, which it commits on its pools' connections and
 * not on those that it gives out. So its pools are followed in its place.
 */
final class DynamicRouters {
  private DynamicRouters() {}

  /**
   * Returns whether it is such a router, with only pools of its own making. Pools can be added to
   * one at any time.
   */
  static boolean follow(@Nullable Object bean, UnaryOperator<DataSource> proxy) {
    if (!(bean instanceof DynamicRoutingDataSource router)) {
      return false;
    }
    boolean hasOnlyItems = true;
    for (DataSource member : router.getDataSources().values()) {
      if (member instanceof ItemDataSource item) {
        synchronized (item) {
          if (!AopUtils.isAopProxy(item.getDataSource())) {
            item.setDataSource(proxy.apply(item.getDataSource()));
          }
        }
      } else {
        hasOnlyItems = false;
      }
    }
    return hasOnlyItems;
  }
}
