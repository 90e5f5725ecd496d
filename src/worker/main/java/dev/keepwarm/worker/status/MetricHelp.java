package dev.keepwarm.worker.status;

import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.config.MeterFilter;
import java.util.ResourceBundle;

/** Gives each of Keepwarm's meters its line of help. */
public final class MetricHelp implements MeterFilter {
  private final ResourceBundle lines =
      ResourceBundle.getBundle("dev.keepwarm.worker.status.metrics");

  public static <R extends MeterRegistry> R addTo(R registry) {
    registry.config().meterFilter(new MetricHelp());
    return registry;
  }

  @Override
  public Meter.Id map(Meter.Id id) {
    return lines.containsKey(id.getName())
        ? new Meter.Id(
            id.getName(),
            Tags.of(id.getTagsAsIterable()),
            id.getBaseUnit(),
            lines.getString(id.getName()),
            id.getType())
        : id;
  }
}
