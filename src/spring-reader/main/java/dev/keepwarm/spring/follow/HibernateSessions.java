package dev.keepwarm.spring.follow;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.feed.jdbc.FollowedDatabase;
import dev.keepwarm.feed.jdbc.Recording;
import dev.keepwarm.spring.connect.PrivateFields;
import jakarta.persistence.CacheRetrieveMode;
import jakarta.persistence.EntityManager;
import jakarta.persistence.PersistenceException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.hibernate.CacheMode;
import org.hibernate.Session;
import org.hibernate.SessionEventListener;
import org.springframework.orm.jpa.AbstractEntityManagerFactoryBean;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Hibernate's part of {@link OrmSessions}. */
final class HibernateSessions {
  private static final String RETRIEVE_MODE = "jakarta.persistence.cache.retrieveMode";

  /** For each session, whether all that it holds came through the connection that it has now. */
  private static final Map<Session, AtomicBoolean> ACCOUNTED =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .weakKeys()
          .<Session, AtomicBoolean>build()
          .asMap();

  private HibernateSessions() {}

  @SuppressWarnings("unchecked") // That is the field's type.
  static void prepare(Object bean) {
    if (bean instanceof AbstractEntityManagerFactoryBean factory) {
      Consumer<EntityManager> own =
          PrivateFields.find(factory, "entityManagerInitializer", Consumer.class);
      Consumer<EntityManager> watch = HibernateSessions::onOpen;
      factory.setEntityManagerInitializer(own == null ? watch : own.andThen(watch));
    }
  }

  private static void onOpen(EntityManager manager) {
    if (!(manager.getDelegate() instanceof Session session)) {
      return;
    }
    AtomicBoolean accounted = new AtomicBoolean(true);
    // The listener's methods differ between versions.
    session.addEventListeners(
        (SessionEventListener)
            Proxy.newProxyInstance(
                SessionEventListener.class.getClassLoader(),
                new Class<?>[] {SessionEventListener.class},
                (proxy, method, arguments) -> {
                  if (method.getName().equals("jdbcConnectionReleaseEnd")
                      || (method.getName().equals("cacheGetEnd") && (boolean) arguments[0])) {
                    accounted.set(false);
                  }
                  return method.getDeclaringClass() == Object.class
                      ? method.invoke(accounted, arguments)
                      : null;
                }));
    ACCOUNTED.put(session, accounted);
    if (!LoadChain.currentTraces().isEmpty()) {
      var unused = passSecondLevelBy(session);
    }
  }

  private static List<Session> ofThisThread() {
    List<Session> sessions = new ArrayList<>(1);
    for (Object resource : TransactionSynchronizationManager.getResourceMap().values()) {
      if (resource instanceof EntityManagerHolder holder
          && holder.getEntityManager().isOpen()
          && holder.getEntityManager().getDelegate() instanceof Session session) {
        sessions.add(session);
      }
    }
    return sessions;
  }

  private static boolean isEmpty(Session session) {
    return session.getStatistics().getEntityCount() == 0;
  }

  static boolean areDirty() {
    return ofThisThread().stream().anyMatch(session -> !isEmpty(session) && isDirty(session));
  }

  private static boolean isDirty(Session session) {
    try {
      return session.isDirty();
    } catch (PersistenceException | IllegalStateException unflushable) {
      return true;
    }
  }

  static boolean canBeRecorded() {
    return ofThisThread().stream()
        .allMatch(
            session ->
                isEmpty(session)
                    || (ACCOUNTED.getOrDefault(session, new AtomicBoolean()).get()
                        && FollowedDatabase.remembersEarlierReads()
                        && !isDirty(session)));
  }

  static Runnable enter(Recording load) {
    List<Session> sessions = ofThisThread();
    if (!sessions.stream().allMatch(HibernateSessions::isEmpty)) {
      load.addEarlierReads();
    }
    List<Runnable> undo = sessions.stream().map(HibernateSessions::passSecondLevelBy).toList();
    return () -> undo.forEach(Runnable::run);
  }

  /** A find goes by the property, and a query or a lazy load by the mode. Returns the way back. */
  private static Runnable passSecondLevelBy(Session session) {
    CacheMode mode = session.getCacheMode();
    Object property =
        requireNonNullElse(session.getProperties().get(RETRIEVE_MODE), CacheRetrieveMode.USE);
    session.setProperty(RETRIEVE_MODE, CacheRetrieveMode.BYPASS);
    session.setCacheMode(mode.isPutEnabled() ? CacheMode.PUT : CacheMode.IGNORE);
    return () -> {
      if (session.isOpen()) {
        session.setProperty(RETRIEVE_MODE, property);
        session.setCacheMode(mode);
      }
    };
  }
}
