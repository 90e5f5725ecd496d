package dev.keepwarm.worker;

/**
 * A mistake in the configuration. The message gives its line, its setting and what was expected.
 */
public final class ConfigException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public ConfigException(String message) {
    super(message);
  }
}
