package dev.keepwarm.worker.rebuilder;

import static java.util.Objects.requireNonNull;

import dev.failsafe.CircuitBreaker;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.origin.OriginException;
import dev.keepwarm.worker.records.Problem;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An origin's circuit breaker. Keys whose last load failed count on a circuit of their own, so that
 * a few bad keys cannot shut the good ones out. Any answer from the origin closes both.
 */
final class Breakers {
  private static final Logger log = LoggerFactory.getLogger(Breakers.class);

  /** With no key in demand nothing probes the origin, so its last failure goes out of date. */
  private static final long TELLING_FOR_MS = 900_000;

  private final String origin;
  private final Clock clock;
  private final CircuitBreaker<Object> usual;
  private final CircuitBreaker<Object> suspects;
  private final long delayMs;

  /** When each circuit last opened, in {@link Clock#nanos}. */
  private final Map<Boolean, Long> restingSince = new HashMap<>();

  private volatile String lastError = "";
  private long openedAt;
  private long failedAt;

  Breakers(OriginConfig config, Clock clock) {
    origin = config.name();
    this.clock = clock;
    delayMs = config.settings().get(WorkerSettings.BREAKER_DELAY).toMillis();
    usual = newCircuit(config, false);
    suspects = newCircuit(config, true);
  }

  /** The library cannot be given a clock, so its own delay never ends. */
  private CircuitBreaker<Object> newCircuit(OriginConfig config, boolean suspect) {
    return CircuitBreaker.builder()
        .withFailureThreshold(config.settings().get(WorkerSettings.BREAKER_FAILURES))
        .withSuccessThreshold(1)
        .withDelay(Duration.ofNanos(Long.MAX_VALUE))
        .onOpen(event -> restingSince.put(suspect, clock.nanos()))
        .build();
  }

  /** Whether a call may be made. If so, its outcome must be recorded. */
  synchronized boolean tryAcquire(boolean suspect) {
    if (circuit(suspect).isOpen() && remainingMs(suspect) == 0) {
      circuit(suspect).halfOpen();
    }
    return circuit(suspect).tryAcquirePermit();
  }

  /** How long until the next probe; zero unless the circuit is open. */
  synchronized long remainingMs(boolean suspect) {
    return circuit(suspect).isOpen()
        ? Math.max(0, delayMs - clock.millisSince(requireNonNull(restingSince.get(suspect))))
        : 0;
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
    failedAt = clock.millis();
    boolean wasClosed = usual.isClosed();
    circuit(suspect).recordFailure();
    if (wasClosed && !usual.isClosed()) {
      openedAt = failedAt;
      log.warn("Origin {} is failing, so only probes go to it: {}", origin, error);
    }
  }

  boolean isOpen() {
    return !usual.isClosed() || !suspects.isClosed();
  }

  synchronized Optional<Problem> problem() {
    return usual.isClosed() || clock.millis() - failedAt > TELLING_FOR_MS
        ? Optional.empty()
        : Optional.of(
            Problem.Kind.ORIGIN
                .of(
                    origin,
                    "Origin " + origin + " has not answered since it failed with: " + lastError)
                .since(openedAt));
  }

  OriginException refusal(boolean suspect) {
    return OriginException.ofOrigin(
        "the circuit breaker of origin " + origin + " is open: " + lastError, remainingMs(suspect));
  }

  /** A call ended with no verdict. If it was the probe, another one has to follow. */
  synchronized void abandoned(boolean suspect) {
    if (circuit(suspect).isHalfOpen()) {
      circuit(suspect).open();
    }
  }

  private CircuitBreaker<Object> circuit(boolean suspect) {
    return suspect ? suspects : usual;
  }
}
