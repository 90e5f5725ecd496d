package dev.keepwarm.spring;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.Loader;
import dev.keepwarm.internal.load.ValueEncoder;
import dev.keepwarm.internal.model.CacheDefinition;
import dev.keepwarm.internal.model.HostRules;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One cache in Keepwarm's own format: its keys, its values, and which keys in Redis are its own.
 */
final class JsonCache {
  /** Starts a key that would otherwise be another call's, or another cache's. */
  private static final String APART = "%own:";

  final SharedCache shared;
  final Values values;
  final HandTypes handTypes = new HandTypes();

  /** What other caches' prefixes add to this one's. */
  final Set<String> nestedPrefixes = ConcurrentHashMap.newKeySet();

  /** The parameters that every key is made of; empty if that is not known. */
  private final List<Class<?>[]> shapes;

  /** Whether one argument with a colon could be taken for several. */
  private final boolean mixesArities;

  private volatile boolean hasOtherKeys;

  JsonCache(
      CacheSetup setup,
      CacheDefinition definition,
      Values values,
      Caches all,
      Rebuilders rebuilders) {
    this.values = values;
    List<CachedMethod> readers = rebuilders.readers(setup.springName());
    List<Method> byArguments =
        readers.stream().filter(CachedMethod::hasDefaultKey).map(CachedMethod::method).toList();
    mixesArities =
        byArguments.stream().anyMatch(Method::isVarArgs)
            || (byArguments.stream().anyMatch(method -> method.getParameterCount() == 1)
                && byArguments.stream().anyMatch(method -> method.getParameterCount() > 1));
    MethodAwareInterceptor interceptor = rebuilders.interceptor();
    shapes =
        interceptor != null
                && readers.stream()
                    .allMatch(
                        reader ->
                            reader.obstacle(interceptor.getKeyGenerator(), KeyText::isRecoverable)
                                == null)
            ? byArguments.stream().map(Method::getParameterTypes).toList()
            : List.of();
    Loader<Stored> rebuild =
        requireNonNullElse(setup.get(KeepwarmProperties.CacheSettings::rebuild), true)
            ? rebuilders.of(
                setup.springName(),
                KeyText.ARGUMENTS,
                false,
                (key, result) ->
                    result.value() == null
                        ? null
                        : values.store(
                            result.value(),
                            values.usualType() == Object.class
                                ? handTypes.learn(result.value(), key)
                                : values.usualType()))
            : null;
    ValueEncoder<Stored> encoder = new ValueExpressions(setup, Stored::usual).encoder(values);
    boolean shares =
        requireNonNullElse(setup.get(KeepwarmProperties.CacheSettings::shareValues), false);
    shared =
        all.add(
            new SharedCache(
                all,
                setup,
                definition
                    .with(encoder.rules())
                    .within(new HostRules(false, !shares, this::mayHaveWritten)),
                encoder,
                rebuild));
  }

  String keyOf(Object key) {
    String text = KeyText.of(key);
    boolean clashes = mixesArities && text.contains(":") && !KeyText.hasSeveralParts(key);
    for (String prefix : nestedPrefixes) {
      clashes |= text.startsWith(prefix);
    }
    return clashes
        ? KeyText.bounded(APART + (KeyText.hasSeveralParts(key) ? "*" : "1") + text)
        : text;
  }

  /** Notes a key that is written by hand or by a method other than its readers. */
  void noteWrite(String key) {
    if (!hasOtherKeys && !fitsAMethod(key)) {
      hasOtherKeys = true;
    }
  }

  private boolean fitsAMethod(String key) {
    return shapes.isEmpty()
        || key.startsWith("%")
        || shapes.stream().anyMatch(types -> KeyText.ARGUMENTS.of(key, types) != null);
  }

  private boolean mayHaveWritten(String key, byte[] value, long ttl) {
    return ttl != -1 && values.isWellFormed(value) && (hasOtherKeys || fitsAMethod(key));
  }
}
