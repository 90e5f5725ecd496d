package dev.keepwarm.worker.discover;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Tells slugs, such as {@code red-wool-17}, from the names of caches, such as {@code
 * user-profile-17}. A slug's words combine freely, so they turn up after several different ones.
 */
final class Slugs {
  private static final Pattern WORDS =
      Pattern.compile("[\\p{L}\\p{N}]++(?:[-_+ ][\\p{L}\\p{N}]++)*+");
  private static final Pattern WORD =
      Pattern.compile("(?<![\\p{L}\\p{N}])\\p{L}++(?![\\p{L}\\p{N}])");
  private static final int LEAST_PHRASES = 6;
  private static final int LEAST_SHARED_WORDS = 2;

  private Slugs() {}

  static boolean mayBeOne(String segment) {
    return WORDS.matcher(segment).matches() && WORD.matcher(segment).find();
  }

  /** Whether most of these, which stand in one place of their keys, are slugs. */
  static boolean fill(List<String> segments) {
    List<List<String>> phrases =
        segments.stream()
            .filter(Slugs::mayBeOne)
            .map(segment -> WORD.matcher(segment).results().map(MatchResult::group).toList())
            .filter(words -> words.size() > 1)
            .toList();
    Map<String, Set<String>> before = new HashMap<>();
    for (List<String> words : phrases) {
      for (int i = 1; i < words.size(); i++) {
        before.computeIfAbsent(words.get(i), first -> new HashSet<>()).add(words.get(i - 1));
      }
    }
    long shared = before.values().stream().filter(earlier -> earlier.size() > 1).count();
    return 2 * phrases.size() > segments.size()
        && Set.copyOf(phrases).size() >= LEAST_PHRASES
        && shared >= LEAST_SHARED_WORDS
        && 2 * shared >= before.size();
  }
}
