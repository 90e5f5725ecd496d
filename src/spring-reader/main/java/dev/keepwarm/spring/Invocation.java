package dev.keepwarm.spring;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.load.LoadChain;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ReactiveAdapterRegistry;

/**
 * One call of a method with cache annotations, and the locks that it holds between Spring's get and
 * put.
 */
final class Invocation {
  private static final ThreadLocal<@Nullable Invocation> CURRENT = new ThreadLocal<>();

  private static final ClassValue<Boolean> REACTIVE =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return !CompletionStage.class.isAssignableFrom(type)
              && ReactiveAdapterRegistry.getSharedInstance().getAdapter(type) != null;
        }
      };

  final Method method;
  final Class<?> beanType;
  private final @Nullable Invocation outer = CURRENT.get();
  private final Queue<Reservation> reservations = new ConcurrentLinkedQueue<>();
  private final List<SharedCache> changes = new ArrayList<>();

  Invocation(Method method, Class<?> beanType) {
    this.method = method;
    this.beanType = beanType;
  }

  static Invocation current() {
    return requireNonNull(CURRENT.get());
  }

  boolean isReactive() {
    return isReactive(method);
  }

  static boolean isReactive(Method method) {
    return REACTIVE.get(method.getReturnType());
  }

  /** Makes the call, and frees any lock that Spring did not follow with a put. */
  @Nullable Object run(Supplier<@Nullable Object> call) {
    CURRENT.set(this);
    LoadChain chain = LoadChain.current();
    try {
      Object result = call.get();
      if (result instanceof CompletableFuture<?> future) {
        Futures.whenDone(future, (value, error) -> end(error == null));
      } else {
        end(true);
      }
      return result;
    } catch (RuntimeException | Error e) {
      end(false);
      throw e;
    } finally {
      CURRENT.set(outer);
      LoadChain.adopt(chain);
    }
  }

  private void end(boolean returned) {
    reservations.forEach(reservation -> reservation.decline(returned));
  }

  /** Asks for a key on this call's behalf. Null if the key is not worth waiting for. */
  @Nullable Reservation reserve(SharedCache cache, String key) {
    Reservation reservation = Reservation.of(cache, key);
    if (reservation != null && !reservation.hasFound()) {
      if (reservations.stream().anyMatch(Reservation::isHeld)) {
        reservation.limitWait();
      }
      reservations.add(reservation);
    }
    return reservation;
  }

  /** Notes a cache that this call will put to or evict from when it returns. */
  void willChange(SharedCache cache) {
    changes.add(cache);
  }

  /** Whether the method that is asking was called by one that will change this cache. */
  static boolean isWithinChangeOf(SharedCache cache) {
    Invocation asking = CURRENT.get();
    return asking != null
        && Stream.iterate(asking.outer, Objects::nonNull, each -> each.outer)
            .anyMatch(each -> each.changes.contains(cache));
  }
}
