package dev.keepwarm.worker.config;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.model.ValueRules;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where the teams' files are, and what they are read with.
 *
 * @param rules what an embedding program's code adds to some caches
 * @param secrets holds a folder or a file for each team; null if the teams may name anything
 * @param main what the main file has named
 */
public record Includes(
    List<Path> patterns,
    Map<String, String> environment,
    Map<String, ValueRules> rules,
    @Nullable Path secrets,
    Lane.Open main) {
  public static final Includes NONE =
      new Includes(List.of(), Map.of(), Map.of(), null, new Lane.Open());

  Lane laneOf(String file, Collection<String> all) {
    return secrets == null ? new Lane.Open() : new Lane.OfTeam(file, all, secrets, main);
  }

  /** Throws an {@link IllegalArgumentException} unless it is a path, with or without wildcards. */
  static Path pattern(Path folder, String typed) {
    Path pattern = folder.resolve(typed.strip()).toAbsolutePath().normalize();
    if (typed.isBlank() || typed.contains("**") || pattern.getParent() == null) {
      throw new IllegalArgumentException(
          "expected a path such as teams/*.yaml, in which a * stands for part of one name");
    }
    for (Path name : pattern) {
      var unused = pattern.getFileSystem().getPathMatcher("glob:" + name);
    }
    return pattern;
  }

  /**
   * The files that a pattern matches now. A wildcard skips hidden names, such as Kubernetes' and
   * editors' own. It throws if a folder that it names is missing.
   */
  static List<Path> expand(Path pattern) throws IOException {
    List<Path> found = List.of(requireNonNull(pattern.getRoot()));
    boolean literal = true;
    for (Path part : pattern) {
      String name = part.toString();
      List<Path> next = new ArrayList<>();
      for (Path folder : found) {
        if (!hasWildcard(name)) {
          next.add(folder.resolve(name));
        } else if (literal || Files.isDirectory(folder)) {
          try (DirectoryStream<Path> matches = Files.newDirectoryStream(folder, name)) {
            matches.forEach(next::add);
          } catch (DirectoryIteratorException e) {
            throw requireNonNull(e.getCause());
          }
          next.removeIf(match -> match.getFileName().toString().startsWith("."));
        }
      }
      literal &= !hasWildcard(name);
      found = next;
    }
    return found.stream().filter(Files::isRegularFile).sorted().toList();
  }

  /**
   * A path from the folder that all the patterns share, so that workers with other folders agree on
   * it.
   */
  public String nameOf(Path file) {
    Path base =
        patterns.stream()
            .map(Includes::fixedFolder)
            .reduce(
                (first, second) ->
                    Stream.iterate(first, Path::getParent)
                        .filter(second::startsWith)
                        .findFirst()
                        .orElseThrow())
            .orElse(null);
    Path whole = file.toAbsolutePath().normalize();
    return base != null && whole.startsWith(base)
        ? base.relativize(whole).toString()
        : file.toString();
  }

  /** Whether a file of this name would be included, if it were in the right folder. */
  public boolean takesNameOf(Path file) {
    return patterns.stream()
        .anyMatch(
            pattern ->
                pattern
                    .getFileSystem()
                    .getPathMatcher("glob:" + pattern.getFileName())
                    .matches(file.getFileName()));
  }

  /** The same pattern with any spelling of YAML's extension. */
  static Path loosened(Path pattern) {
    return pattern.resolveSibling(
        String.valueOf(pattern.getFileName())
            .replaceFirst("\\.ya?ml$", ".{[yY][aA][mM][lL],[yY][mM][lL]}"));
  }

  private static Path fixedFolder(Path pattern) {
    return Stream.iterate(requireNonNull(pattern.getParent()), Path::getParent)
        .filter(folder -> !hasWildcard(folder.toString()))
        .findFirst()
        .orElseThrow();
  }

  private static boolean hasWildcard(String name) {
    return name.matches("(?s).*[*?\\[{].*");
  }

  /** The environment may hold secrets. */
  @Override
  public String toString() {
    return patterns.toString();
  }
}
