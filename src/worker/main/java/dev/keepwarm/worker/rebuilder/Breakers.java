package dev.keepwarm.worker.rebuilder;

import dev.failsafe.CircuitBreaker;
import dev.failsafe.CircuitBreakerBuilder;
import dev.keepwarm.worker.config.OriginConfig;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An origin's circuit breaker. Keys whose last load failed count on a circuit of their own, so that
 * a few bad keys cannot shut the good ones out. Any answer from the origin closes both.
 */
final class Breakers {
  private static final Logger log = LoggerFactory.getLogger(Breakers.class);

  private final String origin;
  private final CircuitBreaker<Object> usual;
  private final CircuitBreaker<Object> suspects;
  private volatile String lastError = "";

  Breakers(OriginConfig config) {
    origin = config.name();
    CircuitBreakerBuilder<Object> builder =
        CircuitBreaker.builder()
            .withFailureThreshold(config.breaker().failures())
            .withSuccessThreshold(1)
            .withDelay(config.breaker().delay());
    usual = builder.build();
    suspects = builder.build();
  }

  /** Whether a call may be made. If so, its outcome must be recorded. */
  boolean tryAcquire(boolean suspect) {
    return circuit(suspect).tryAcquirePermit();
  }

  /** How long until the next probe; zero unless the circuit is open. */
  long remainingMs(boolean suspect) {
    return circuit(suspect).getRemainingDelay().toMillis();
  }

  synchronized void answered() {
    if (!usual.isClosed()) {
      log.info("Origin {} answers again", origin);
    }
    for (CircuitBreaker<Object> circuit : List.of(usual, suspects)) {
      circuit.close();
      circuit.recordSuccess();
    }
  }

  synchronized void failed(boolean suspect, String error) {
    lastError = error;
    boolean wasClosed = usual.isClosed();
    circuit(suspect).recordFailure();
    if (wasClosed && !usual.isClosed()) {
      log.warn("Origin {} is failing, so only probes go to it: {}", origin, error);
    }
  }

  boolean isOpen() {
    return !usual.isClosed() || !suspects.isClosed();
  }

  String refusal() {
    return "the circuit breaker of origin " + origin + " is open: " + lastError;
  }

  private CircuitBreaker<Object> circuit(boolean suspect) {
    return suspect ? suspects : usual;
  }
}
