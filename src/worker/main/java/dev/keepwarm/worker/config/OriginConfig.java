package dev.keepwarm.worker.config;

import dev.keepwarm.internal.OriginLimits;
import java.time.Duration;
import java.util.Map;

/** Where values come from, and how hard it may be pressed. */
public record OriginConfig(
    String name, Kind kind, Duration timeout, OriginLimits limits, Breaker breaker) {
  public sealed interface Kind {}

  public record Jdbc(String url, Map<String, String> properties) implements Kind {
    @Override
    public String toString() {
      return "jdbc";
    }
  }

  public record Http(String baseUrl, Map<String, String> headers) implements Kind {
    @Override
    public String toString() {
      return "http";
    }
  }

  public record Java() implements Kind {
    @Override
    public String toString() {
      return "java";
    }
  }

  /** Opens after so many failures in a row, and lets one probe through after each delay. */
  public record Breaker(int failures, Duration delay) {}
}
