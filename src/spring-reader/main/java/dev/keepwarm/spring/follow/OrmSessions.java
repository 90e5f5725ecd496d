package dev.keepwarm.spring.follow;

import dev.keepwarm.feed.jdbc.Recording;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/**
 * Keeps an ORM's own caches from hiding what a followed load reads. Its second-level cache is
 * passed by, and its session is emptied or has its earlier reads counted in.
 */
public final class OrmSessions {
  private static final boolean HAS_JPA =
      isPresent("org.springframework.orm.jpa.EntityManagerHolder")
          && isPresent("jakarta.persistence.EntityManager");
  private static final boolean HAS_HIBERNATE = HAS_JPA && isPresent("org.hibernate.Session");
  private static final boolean HAS_MYBATIS = isPresent("org.mybatis.spring.SqlSessionHolder");

  private final @Nullable MyBatisSessions myBatis;

  OrmSessions(ListableBeanFactory beans) {
    myBatis = HAS_MYBATIS ? new MyBatisSessions(beans) : null;
  }

  private static boolean isPresent(String name) {
    return ClassUtils.isPresent(name, OrmSessions.class.getClassLoader());
  }

  static void prepare(Object bean) {
    if (HAS_HIBERNATE) {
      HibernateSessions.prepare(bean);
    }
  }

  /** Whether this thread's transaction has changes that have yet to become statements. */
  public boolean haveUnflushedChanges() {
    return HAS_HIBERNATE
        && TransactionSynchronizationManager.isActualTransactionActive()
        && !TransactionSynchronizationManager.isCurrentTransactionReadOnly()
        && HibernateSessions.areDirty();
  }

  /** Whether all that a load on this thread could read is known. */
  public boolean canBeRecorded() {
    return !HAS_HIBERNATE || HibernateSessions.canBeRecorded();
  }

  /** A load begins on this thread. Returns what is to be run when it has ended. */
  public Runnable enter(Recording load) {
    if (myBatis != null) {
      myBatis.enter();
    }
    if (HAS_JPA && !HAS_HIBERNATE) {
      load.doubt("the caches of this JPA provider are not understood");
    }
    return HAS_HIBERNATE ? HibernateSessions.enter(load) : () -> {};
  }
}
