package dev.keepwarm.spring.calls;

import dev.keepwarm.core.load.VetoException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.util.ClassUtils;

/**
 * Stops a call with no caller when it asks Spring Security who its user is. A context bean that
 * carries the user replaces this trap before the call.
 */
public final class SecurityContexts {
  /** The call has asked for its user, even if it went on. */
  public static final class NoUserException extends VetoException {
    private static final long serialVersionUID = 1;

    NoUserException() {
      super("it reads Spring Security's context, and no ThreadLocalAccessor bean carries that");
    }
  }

  private static final boolean IS_PRESENT =
      ClassUtils.isPresent(
          "org.springframework.security.core.context.SecurityContextHolder",
          SecurityContexts.class.getClassLoader());

  private SecurityContexts() {}

  public static <T> T withNoUser(BeanFactory beans, Callable<T> call) throws Exception {
    return IS_PRESENT ? Trap.around(beans, call) : call.call();
  }

  /** A thread that inherits it finds an ordinary empty context, once the call has ended. */
  private static final class Trap
      extends org.springframework.security.core.context.SecurityContextImpl {
    private static final long serialVersionUID = 1;
    private volatile boolean armed = true;
    private volatile boolean sprung;

    static <T> T around(BeanFactory beans, Callable<T> call) throws Exception {
      SecurityContextHolderStrategy holder =
          beans
              .getBeanProvider(SecurityContextHolderStrategy.class)
              .getIfUnique(SecurityContextHolder::getContextHolderStrategy);
      if (holder.getClass().getSimpleName().startsWith("Global")) {
        // Every thread has the same user.
        return call.call();
      }
      Trap trap = new Trap();
      holder.setContext(trap);
      try {
        T result = call.call();
        if (!trap.sprung) {
          return result;
        }
      } catch (Exception e) {
        if (!trap.sprung) {
          throw e;
        }
      } finally {
        trap.armed = false;
        holder.clearContext();
      }
      throw new NoUserException();
    }

    @Override
    public @Nullable Authentication getAuthentication() {
      Authentication user = super.getAuthentication();
      if (user == null && armed) {
        sprung = true;
        throw new NoUserException();
      }
      return user;
    }
  }
}
