package dev.keepwarm.spring.calls;

import dev.keepwarm.core.load.VetoException;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.util.ClassUtils;

/**
 * Stops a call with no caller when it asks Spring Security who its user is. The trap is not set
 * once a context bean has set or cleared the user.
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

  /** {@code carrying} puts the context beans' values around a call. */
  static <T> T withNoUser(BeanFactory beans, UnaryOperator<Callable<T>> carrying, Callable<T> call)
      throws Exception {
    return IS_PRESENT ? Trap.around(beans, carrying, call) : carrying.apply(call).call();
  }

  /** A thread that inherits it finds an ordinary empty context, once the call has ended. */
  private static final class Trap
      extends org.springframework.security.core.context.SecurityContextImpl {
    private static final long serialVersionUID = 1;
    private volatile boolean armed;
    private volatile boolean carried;
    private volatile boolean sprung;

    static <T> T around(BeanFactory beans, UnaryOperator<Callable<T>> carrying, Callable<T> call)
        throws Exception {
      SecurityContextHolderStrategy holder =
          beans
              .getBeanProvider(SecurityContextHolderStrategy.class)
              .getIfUnique(SecurityContextHolder::getContextHolderStrategy);
      if (holder.getClass().getSimpleName().startsWith("Global")) {
        // Every thread has the same user.
        return carrying.apply(call).call();
      }
      Trap trap = new Trap();
      holder.setContext(trap);
      try {
        T result = carrying.apply(() -> trap.during(call, holder)).call();
        if (!trap.sprung) {
          return result;
        }
      } catch (Exception e) {
        if (!trap.sprung) {
          throw e;
        }
      } finally {
        holder.clearContext();
      }
      throw new NoUserException();
    }

    @SuppressWarnings("ReferenceEquality") // Contexts are equal if their users are.
    private <T> T during(Callable<T> call, SecurityContextHolderStrategy holder) throws Exception {
      armed = !carried && holder.getContext() == this;
      try {
        return call.call();
      } finally {
        armed = false;
      }
    }

    @Override
    public void setAuthentication(@Nullable Authentication user) {
      carried = true;
      super.setAuthentication(user);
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
