package dev.keepwarm.worker.config;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.io.FilenameUtils;
import org.jspecify.annotations.Nullable;

/** What one file may name of the worker's surroundings: variables, files and code. */
sealed interface Lane {
  /** Why this variable is not the file's; null if it is. */
  @Nullable String refusalOf(String variable);

  @Nullable String refusalOf(Path file);

  /** A file that may name anything. What it names is kept from the teams. */
  record Open(Set<String> variables, Set<Path> files) implements Lane {
    Open() {
      this(new HashSet<>(), new HashSet<>());
    }

    @Override
    public @Nullable String refusalOf(String variable) {
      variables.add(variable);
      return null;
    }

    @Override
    public @Nullable String refusalOf(Path file) {
      files.add(file.toAbsolutePath().normalize());
      return null;
    }
  }

  /** The lane of one of these included files, whose secrets are in a folder of its name. */
  record OfTeam(String file, Collection<String> others, Path secrets, Open main) implements Lane {
    @Override
    public @Nullable String refusalOf(String variable) {
      String prefix = prefixOf(file);
      if (!variable.startsWith(prefix)) {
        return "this file may name only variables that begin with "
            + prefix
            + ", and not "
            + variable;
      }
      return main.variables().contains(variable)
          ? "the variable " + variable + " is the main file's"
          : rivals()
              .filter(
                  other ->
                      variable.startsWith(prefixOf(other))
                          && prefixOf(other).length() >= prefix.length())
              .findFirst()
              .map(other -> "the variable " + variable + " goes with the name of " + other)
              .orElse(null);
    }

    @Override
    public @Nullable String refusalOf(Path named) {
      // A dot would open the folder in which Kubernetes keeps the pod's own token.
      Path folder = secrets.resolve(FilenameUtils.getBaseName(file).replace('.', '-'));
      Path whole = named.toAbsolutePath().normalize();
      if (!whole.startsWith(folder) || !resolved(named).startsWith(resolved(folder))) {
        return "this file may name only files at or under " + folder;
      }
      return main.files().stream().map(OfTeam::resolved).anyMatch(resolved(named)::equals)
          ? "that file is the main file's"
          : rivals()
              .filter(other -> prefixOf(other).equals(prefixOf(file)))
              .findFirst()
              .map(other -> other + " has the same name, so neither may name a file; rename one")
              .orElse(null);
    }

    private Stream<String> rivals() {
      return others.stream().filter(other -> !other.equals(file));
    }

    private static String prefixOf(String file) {
      return FilenameUtils.getBaseName(file).toUpperCase(Locale.ROOT).replaceAll("[^A-Z0-9]", "_")
          + "_";
    }

    private static Path resolved(Path path) {
      try {
        return path.toRealPath();
      } catch (IOException missing) {
        Path whole = path.toAbsolutePath().normalize();
        Path parent = whole.getParent();
        return parent == null ? whole : resolved(parent).resolve(whole.getFileName());
      }
    }
  }
}
