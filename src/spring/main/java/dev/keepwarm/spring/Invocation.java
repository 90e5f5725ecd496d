package dev.keepwarm.spring;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.Futures;
import java.lang.reflect.Method;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ReactiveAdapterRegistry;

/**
 * One call of a method with cache annotations, and the locks that it holds between Spring's get and
 * put.
 */
final class Invocation {
  private static final ThreadLocal<@Nullable Invocation> CURRENT = new ThreadLocal<>();

  final Method method;
  final Class<?> beanType;
  private final @Nullable Invocation outer = CURRENT.get();
  private final Queue<Reservation> reservations = new ConcurrentLinkedQueue<>();

  Invocation(Method method, Class<?> beanType) {
    this.method = method;
    this.beanType = beanType;
  }

  static Invocation current() {
    return requireNonNull(CURRENT.get());
  }

  static boolean isReactive(Method method) {
    return !CompletionStage.class.isAssignableFrom(method.getReturnType())
        && ReactiveAdapterRegistry.getSharedInstance().getAdapter(method.getReturnType()) != null;
  }

  /** Makes the call, and frees any lock that Spring did not follow with a put. */
  @Nullable Object run(Supplier<@Nullable Object> call) {
    CURRENT.set(this);
    Object result = null;
    try {
      result = call.get();
      return result;
    } finally {
      CURRENT.set(outer);
      if (result instanceof CompletableFuture<?> future) {
        Futures.detach(
            future.whenComplete((value, error) -> reservations.forEach(Reservation::decline)));
      } else {
        reservations.forEach(Reservation::decline);
      }
    }
  }

  void hold(Reservation reservation) {
    reservations.add(reservation);
  }

  /** Whether this call, or one that it is part of, holds such a lock. */
  boolean holds(Predicate<Reservation> which) {
    return reservations.stream().anyMatch(which) || (outer != null && outer.holds(which));
  }
}
