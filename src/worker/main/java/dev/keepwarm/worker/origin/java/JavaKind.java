package dev.keepwarm.worker.origin.java;

import dev.keepwarm.worker.config.Layout;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.OriginKind;
import dev.keepwarm.worker.config.YamlNode;

/** Reads {@code java}. */
public final class JavaKind implements OriginKind {
  @Override
  public String name() {
    return "java";
  }

  @Override
  public Layout settings() {
    return Layout.EMPTY;
  }

  @Override
  public Layout cacheSettings() {
    return Layout.EMPTY.text("loader");
  }

  @Override
  public OriginConfig.Source read(YamlNode java) {

    return new JavaSource();
  }
}
