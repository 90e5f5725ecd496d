package dev.keepwarm.worker.config;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.worker.ConfigException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What is wrong with one file. Reading goes on past each mistake, so that one run names them all.
 */
final class Mistakes {
  private static final int MAX_SHOWN = 50;

  /** Each message once, with its line. */
  private final Map<String, Integer> found = new LinkedHashMap<>();

  /**
   * The settings that were probably meant by a misspelt name, and so are not called missing too.
   */
  private final Set<String> meant = new HashSet<>();

  void add(ConfigException mistake, int line) {
    found.putIfAbsent(String.valueOf(mistake.getMessage()), line);
  }

  void meant(String path) {
    meant.add(path);
  }

  boolean isEmpty() {
    return found.isEmpty();
  }

  void throwAll() {
    List<String> messages =
        found.entrySet().stream()
            .sorted(Map.Entry.comparingByValue())
            .map(Map.Entry::getKey)
            .filter(
                message ->
                    meant.stream()
                        .noneMatch(
                            path ->
                                message.contains(": " + path + ": is required")
                                    || (message.contains(": " + path + ".")
                                        && message.endsWith(": is required"))))
            .toList();
    if (!messages.isEmpty()) {
      throw new ConfigException(
          messages.stream().limit(MAX_SHOWN).collect(joining("\n"))
              + (messages.size() > MAX_SHOWN
                  ? "\nand " + (messages.size() - MAX_SHOWN) + " more"
                  : ""));
    }
  }
}
