package dev.keepwarm.worker.origin.java;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.worker.config.Fetch;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.OriginKind;
import dev.keepwarm.worker.config.YamlNode;
import dev.keepwarm.worker.origin.Origin;
import java.util.Map;

/** It has no settings, as each cache names its own loader. */
public record JavaSource() implements Origin.Opener {
  @Override
  public OriginKind kind() {
    return new JavaKind();
  }

  @Override
  public Origin open(OriginConfig config, Map<String, Origin.Fetcher> supplied, Clock clock) {
    return new JavaOrigin(supplied);
  }

  @Override
  public Fetch fetch(YamlNode cache, KeyRules keys) {
    if (cache.get("loader").isSet()) {
      cache.get("loader").requireTrust("a class");
    }
    return new JavaFetch(cache.get("loader").asOrNull(String::strip), false);
  }
}
