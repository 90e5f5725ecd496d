package dev.keepwarm.worker.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.ConfigException;
import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the files that the main one includes, again and again. A file that is wrong, or that takes
 * what is another's, is left at its last good version. One thread uses it.
 */
public final class TeamFiles {
  private static final int MAX_FILES = 1_000;
  private static final int MAX_BYTES = 4 << 20;
  private static final Pattern OWNER =
      Pattern.compile("(?m)^\\uFEFF?owner: *[\"']?([\\w.-]{1,80})");

  /**
   * One file as a worker has it.
   *
   * @param version of the text that is in force; null if none is
   * @param problem why the text that is there now is not; null if it is
   */
  public record State(
      String file, @Nullable String owner, @Nullable String version, @Nullable String problem) {}

  /** A file's bytes, or why there are none. */
  public record Content(String version, byte[] bytes, long modifiedAt, @Nullable String problem) {
    static Content of(byte[] bytes, long modifiedAt) {
      return new Content(Base16.digest(bytes).substring(0, 8), bytes, modifiedAt, null);
    }

    static Content unreadable(String problem) {
      return new Content("", new byte[0], 0, problem);
    }
  }

  private record Taken(String version, Sections sections) {}

  private final WorkerConfig main;
  private final Consumer<Sections> trial;
  private final @Nullable Consumer<String> unchecked;
  private final Map<String, Taken> inForce = new TreeMap<>();
  private final Map<String, String> problems = new TreeMap<>();
  private Set<String> names = Set.of();

  /** As the files that are refused give them. */
  private final Map<String, String> claimedOwners = new HashMap<>();

  private WorkerConfig config;

  /**
   * {@code trial} throws a {@link ConfigException} for a file that cannot be run. With {@code
   * unchecked}, a missing variable or secret is reported there, and is no mistake.
   */
  public TeamFiles(
      WorkerConfig main, Consumer<Sections> trial, @Nullable Consumer<String> unchecked) {
    this.main = main;
    this.trial = trial;
    this.unchecked = unchecked;
    config = main;
  }

  /** What is on the disk now, by name. A folder that cannot be listed stands under its pattern. */
  public Map<String, Content> look() {
    Map<String, Content> found = new TreeMap<>();
    for (Path pattern : main.includes().patterns()) {
      try {
        List<Path> files = Includes.expand(pattern);
        if (files.size() > MAX_FILES) {
          found.put(
              main.includes().nameOf(pattern),
              Content.unreadable("matches more than " + MAX_FILES + " files"));
        } else {
          files.forEach(file -> found.put(main.includes().nameOf(file), read(file)));
          Includes.expand(Includes.loosened(pattern)).stream()
              .filter(file -> !main.includes().takesNameOf(file) && !isAMainFile(file))
              .limit(MAX_FILES)
              .forEach(
                  file ->
                      found.put(
                          main.includes().nameOf(file),
                          Content.unreadable(
                              "its extension does not fit the include, "
                                  + pattern.getFileName()
                                  + "; rename it")));
        }
      } catch (IOException e) {
        found.put(
            main.includes().nameOf(pattern),
            Content.unreadable(
                e instanceof NoSuchFileException
                    ? "its folder does not exist: " + pattern
                    : "its folder cannot be read: " + e.getClass().getSimpleName()));
      }
    }
    return found;
  }

  private static boolean isAMainFile(Path file) {
    return new String(read(file).bytes(), UTF_8)
        .lines()
        .anyMatch(line -> line.startsWith("include"));
  }

  public static Content read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      return bytes.length > MAX_BYTES
          ? Content.unreadable("is over 4 MiB")
          : Content.of(bytes, Files.getLastModifiedTime(file).toMillis());
    } catch (IOException e) {
      return Content.unreadable(
          e instanceof NoSuchFileException
              ? "no such file"
              : "cannot be read: " + e.getClass().getSimpleName());
    }
  }

  /**
   * Takes on what it can of these. Of two new files that clash, one that is {@code settled} wins,
   * and else the older.
   */
  public void take(Map<String, Content> files, BiPredicate<String, String> settled) {
    Map<String, Taken> earlier = Map.copyOf(inForce);
    inForce.keySet().removeIf(file -> !files.containsKey(file) && !isOutOfSight(file, files));
    problems.clear();
    claimedOwners.clear();
    // A new file can have the better claim to a variable.
    boolean hasNewNames = !names.containsAll(files.keySet());
    names = Set.copyOf(files.keySet());
    List<String> waiting = new ArrayList<>(files.keySet());
    waiting.removeIf(
        file ->
            !hasNewNames
                && inForce.containsKey(file)
                && requireNonNull(inForce.get(file))
                    .version()
                    .equals(requireNonNull(files.get(file)).version()));
    waiting.sort(
        Comparator.comparing(
                (String file) ->
                    !inForce.containsKey(file)
                        && !settled.test(file, requireNonNull(files.get(file)).version()))
            .thenComparingLong(file -> requireNonNull(files.get(file)).modifiedAt()));
    // One file may give up what another takes, so those that are refused get a further turn.
    for (int before = Integer.MAX_VALUE; waiting.size() < before; ) {
      before = waiting.size();
      for (String file : List.copyOf(waiting)) {
        if (admit(file, requireNonNull(files.get(file)))) {
          waiting.remove(file);
        }
      }
    }
    if (!inForce.equals(earlier)) {
      config = main.withTeams(inForce.values().stream().map(Taken::sections).toList());
    }
  }

  /** A folder that cannot be listed says nothing of its files. */
  private boolean isOutOfSight(String file, Map<String, Content> files) {
    return main.includes().patterns().stream()
        .anyMatch(
            pattern ->
                files.containsKey(main.includes().nameOf(pattern))
                    && pattern
                        .getFileSystem()
                        .getPathMatcher("glob:" + main.includes().nameOf(pattern))
                        .matches(Path.of(file)));
  }

  private boolean admit(String file, Content content) {
    try {
      Sections sections = parse(file, content, unchecked);
      Taken taken = inForce.get(file);
      if (taken != null && taken.version().equals(content.version())) {
        return true;
      }
      List<Sections> others = new ArrayList<>(List.of(main.contents().files().get(0)));
      inForce.forEach(
          (name, other) -> {
            if (!name.equals(file)) {
              others.add(other.sections());
            }
          });
      sections.checkAmong(others);
      trial.accept(sections);
      inForce.put(file, new Taken(content.version(), sections));
      problems.remove(file);
      return true;
    } catch (RuntimeException | LinkageError | StackOverflowError e) {
      String message = e instanceof ConfigException ? String.valueOf(e.getMessage()) : Text.of(e);
      OWNER
          .matcher(new String(content.bytes(), UTF_8))
          .results()
          .findFirst()
          .ifPresent(owner -> claimedOwners.put(file, owner.group(1)));
      problems.put(file, message.startsWith(file) ? message : file + ": " + message);
      return false;
    }
  }

  /** Reads one file by itself, or throws a {@link ConfigException}. */
  public Sections parse(String file, Content content, @Nullable Consumer<String> missing) {
    if (content.problem() != null) {
      throw new ConfigException(file + ": " + content.problem());
    }
    YamlNode root =
        YamlNode.parse(
            new YamlNode.Source(
                file,
                main.includes().environment(),
                missing,
                main.includes().laneOf(file, names),
                new Mistakes()),
            content.bytes());
    if (!root.isSet()) {
      throw root.mistake("the file is empty; expected caches, or delete the file");
    }
    return root.readAs(
            Sections.LAYOUT,
            () ->
                Sections.read(
                    root, file, Sections.allRight(main.contents().servers()), main.origins()))
        .with(main.includes().rules());
  }

  /** The same object until a file in force changes. */
  public WorkerConfig config() {
    return config;
  }

  public List<State> states() {
    return Stream.concat(inForce.keySet().stream(), problems.keySet().stream())
        .distinct()
        .sorted()
        .map(
            file -> {
              Optional<Taken> taken = Optional.ofNullable(inForce.get(file));
              return new State(
                  file,
                  taken.map(own -> own.sections().team().owner()).orElse(claimedOwners.get(file)),
                  taken.map(Taken::version).orElse(null),
                  problems.get(file));
            })
        .toList();
  }
}
