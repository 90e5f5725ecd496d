package dev.keepwarm.spring.json;

import dev.keepwarm.spring.calls.CachedMethod;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** One cache's keys in the JSON format, and which keys in Redis are its own. */
final class JsonKeys {
  /** Starts a key that would otherwise be another call's, or another cache's. */
  private static final String APART = "%own:";

  final String prefix;

  /** What other caches' prefixes add to this one's. */
  private final Set<String> nestedPrefixes = ConcurrentHashMap.newKeySet();

  /** The parameters that every key is made of; empty if that is not known. */
  private final List<Class<?>[]> shapes;

  /** Whether one argument with a colon could be taken for several. */
  private final boolean mixesArities;

  private volatile boolean hasOtherKeys;

  JsonKeys(String prefix, List<CachedMethod> readers, boolean hasUsualGenerator) {
    this.prefix = prefix;
    List<Method> byArguments =
        readers.stream().filter(CachedMethod::hasDefaultKey).map(CachedMethod::method).toList();
    mixesArities =
        byArguments.stream().anyMatch(Method::isVarArgs)
            || (byArguments.stream().anyMatch(method -> method.getParameterCount() == 1)
                && byArguments.stream().anyMatch(method -> method.getParameterCount() > 1));
    List<Class<?>[]> parameters =
        readers.stream().filter(CachedMethod::hasDefaultKey).map(CachedMethod::keyTypes).toList();
    shapes =
        hasUsualGenerator
                && byArguments.size() == readers.size()
                && parameters.stream().flatMap(Stream::of).allMatch(KeyText::isSimple)
            ? parameters
            : List.of();
  }

  void keepApartFrom(JsonKeys other) {
    if (other.prefix.startsWith(prefix)) {
      nestedPrefixes.add(other.prefix.substring(prefix.length()));
    }
  }

  String of(Object key) {
    String text = KeyText.of(key);
    boolean clashes = mixesArities && text.contains(":") && !KeyText.hasSeveralParts(key);
    for (String nested : nestedPrefixes) {
      clashes |= text.startsWith(nested);
    }
    return clashes
        ? KeyText.bounded(APART + (KeyText.hasSeveralParts(key) ? "*" : "1") + text)
        : text;
  }

  /** Notes a key that is written by hand or by a method other than its readers. */
  void noteWrite(String key) {
    if (!mayBeOwn(key)) {
      hasOtherKeys = true;
    }
  }

  boolean mayBeOwn(String key) {
    return hasOtherKeys
        || shapes.isEmpty()
        || key.startsWith("%")
        || shapes.stream().anyMatch(types -> KeyText.fits(key, types));
  }
}
