package dev.keepwarm.spring.rebuild;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.spring.calls.Arguments;
import dev.keepwarm.spring.calls.CachedMethod;
import dev.keepwarm.spring.calls.CallContexts;
import dev.keepwarm.spring.calls.CallRecord;
import dev.keepwarm.spring.calls.EachMethod;
import dev.keepwarm.spring.calls.SecurityContexts;
import dev.keepwarm.spring.guard.Invocation;
import dev.keepwarm.spring.guard.KeyAccess;
import dev.keepwarm.spring.guard.Rebuilder;
import dev.keepwarm.spring.guard.Rehearsal;
import dev.keepwarm.spring.guard.Stored;
import java.io.IOException;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Rebuilds a value by repeating the call that made it, through the bean's proxy. The methods are
 * fixed at start-up, and a record supplies only arguments.
 *
 * <p>A result may depend on its caller's thread in ways that nothing shows. So a call's new value
 * replaces its caller's only once a repeat has given the caller's own: a sample just after the
 * miss, or else its first rebuild.
 */
final class RecordedCalls implements Rebuilder {
  private static final Logger log = LoggerFactory.getLogger(RecordedCalls.class);
  private static final String NEEDS_CONTEXT =
      ". If the method, its key or its prefix needs the caller's thread, add a ThreadLocalAccessor bean";
  private static final String DIFFERS =
      "a repeat of a caller's call gave another value"
          + NEEDS_CONTEXT
          + ". If its values always differ, as with a time in them, set verify-rebuilds: false";

  /** What an application's recorded calls share. */
  record Context(CallStore store, CallContexts contexts, Beans beans, Executor samples) {}

  private static final class DifferenceException extends VetoException {
    private static final long serialVersionUID = 1;

    DifferenceException() {
      super("its first repeat differs, so its caller is to make the next value");
    }

    @Override
    public boolean foundADifference() {
      return true;
    }
  }

  /** A key whose call may be repeated, and what Redis holds for it. */
  private record Due(
      KeyAccess access,
      CachedMethod method,
      CallRecord record,
      byte @Nullable [] current,
      boolean isTrial) {}

  private record Call(
      CachedMethod method, @Nullable Object[] arguments, Map<String, @Nullable Object> context) {}

  private final List<CachedMethod> methods;
  private final Context all;
  private final CallStore store;
  private final boolean verifies;
  private final Throttle warnings = new Throttle();
  private final Map<String, Trust> trusts = new ConcurrentHashMap<>();

  /** Why a method's latest call could not be recorded or repeated. */
  private final Map<String, String> setbacks = new ConcurrentHashMap<>();

  RecordedCalls(List<CachedMethod> readers, Context all, boolean verifies) {
    methods = readers.stream().filter(method -> fixedObstacle(method) == null).toList();
    this.all = all;
    store = all.store();
    this.verifies = verifies;
  }

  /** Why no call of this method can be repeated; null if one can. */
  static @Nullable String fixedObstacle(CachedMethod method) {
    if (method.changesCaches()) {
      return "it puts or evicts too";
    }
    if (CachedMethod.isReactive(method.method())) {
      return "it is reactive, and its subscriber's context cannot be recorded";
    }
    return method.parameterTypes().stream()
        .filter(type -> !Arguments.mayCopy(type))
        .findFirst()
        .map(type -> "it takes a " + type.getTypeName() + ", which cannot be copied")
        .orElse(null);
  }

  @Override
  public @Nullable String obstacle(CachedMethod method) {
    return Stream.of(fixedObstacle(method), trustOf(method).obstacle(), setbacks.get(method.id()))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  private Trust trustOf(CachedMethod method) {
    return trusts.computeIfAbsent(method.id(), first -> new Trust());
  }

  @Override
  public Function<Stored, Runnable> record(KeyAccess access, Invocation call) {
    CachedMethod method = all.beans().whichOf(methods, call);
    if (method == null) {
      return value -> () -> {};
    }
    try {
      List<Type> types = method.parameterTypes();
      CallRecord record =
          new CallRecord(
              method.id(),
              IntStream.range(0, types.size())
                  .mapToObj(i -> Arguments.write(call.arguments[i], types.get(i)))
                  .toList(),
              all.contexts().save(),
              CallContexts.locale(),
              List.of(),
              CallRecord.Proof.NONE);
      Limits.checkRange(
          "the size of its arguments", Json.write(record).length, 0, CallRecord.MAX_BYTES / 2);
      return value -> note(access, method, record.of(List.of(value.bytes())), value);
    } catch (IllegalArgumentException e) {
      setBack(method, String.valueOf(e.getMessage()));
      return value -> () -> {};
    }
  }

  private Runnable note(KeyAccess access, CachedMethod method, CallRecord record, Stored value) {
    Trust trust = trustOf(method);
    CallRecord last = store.remembered(access);
    boolean isTrusted = trust.obstacle() == null;
    boolean isProven =
        isTrusted
            && last != null
            && last.proof() == CallRecord.Proof.CALL
            && last.isSameCall(record);
    CallRecord noted =
        record.with(
            isProven
                ? CallRecord.Proof.CALL
                : isTrusted ? CallRecord.Proof.NONE : CallRecord.Proof.REFUTED);
    store.put(access, noted, value);
    Runnable sample =
        Failures.reported("The repeat of a call", () -> sample(access, method, noted, value));
    // A renewed cache is audited instead.
    return verifies
            && access.shelf().definition.get(Settings.READERS_RENEW_FOR).isZero()
            && trust.samples(last != null && !isProven)
        ? () -> all.samples().execute(sample)
        : () -> {};
  }

  private void sample(KeyAccess access, CachedMethod method, CallRecord record, Stored value) {
    if (access.isOffLimits()) {
      return;
    }
    String obstacle;
    try {
      obstacle =
          access
                  .shelf()
                  .areAlike(
                      value.bytes(),
                      access.shelf().inSession(() -> repeat(access, record, true)).bytes())
              ? null
              : DIFFERS;
    } catch (Exception e) {
      obstacle = reasonOf(e);
    }
    // Another value, or none, means that its rows have changed meanwhile.
    if (!record.equals(store.remembered(access))
        || (DIFFERS.equals(obstacle) && !value.isAbsent() && access.peek() == null)) {
      return;
    }
    if (obstacle == null) {
      trustOf(method).agreed();
    } else {
      trustOf(method).failed(obstacle);
      warn(method, obstacle);
    }
    store.put(
        access,
        record.with(obstacle == null ? CallRecord.Proof.CALL : CallRecord.Proof.REFUTED),
        value);
  }

  @Override
  public Stored rebuild(KeyAccess access) throws Exception {
    Due due = dueOf(access);
    return accept(due, attempt(due.method(), () -> repeat(access, due.record(), due.isTrial())));
  }

  @Override
  public boolean takesBatches() {
    return methods.stream().anyMatch(method -> method.each() != null);
  }

  @Override
  public Map<String, Stored> rebuildAll(List<KeyAccess> keys) throws Exception {
    Map<Object, List<Due>> batches = new LinkedHashMap<>();
    for (KeyAccess access : keys) {
      unlessVetoed(
          () -> {
            Due due = dueOf(access);
            Object batch =
                due.method().each() == null
                    ? access.key()
                    : List.of(due.record().method(), due.record().context(), due.record().locale());
            return batches.computeIfAbsent(batch, first -> new ArrayList<>()).add(due);
          });
    }
    Map<String, Stored> values = new HashMap<>();
    for (List<Due> batch : batches.values()) {
      Map<String, Stored> repeated =
          requireNonNullElse(
              unlessVetoed(() -> attempt(batch.get(0).method(), () -> repeatAll(batch))), Map.of());
      for (Due due : batch) {
        Stored value = repeated.get(due.access().redisKey());
        if (value != null && unlessVetoed(() -> accept(due, value)) != null) {
          values.put(due.access().key(), value);
        }
      }
    }
    return values;
  }

  private static <T> @Nullable T unlessVetoed(Callable<T> step) throws Exception {
    try {
      return step.call();
    } catch (VetoException nothingToStore) {
      return null;
    }
  }

  private Due dueOf(KeyAccess access) {
    CallRecord record = store.get(access);
    byte[] current = access.peek();
    if (current != null && !record.hasMade(current)) {
      throw new VetoException("the value was put by hand");
    }
    CachedMethod method = methodOf(access, record);
    if (verifies
        && (record.proof() == CallRecord.Proof.REFUTED || trustOf(method).obstacle() != null)) {
      throw new VetoException("a repeat has not given its caller's value");
    }
    return new Due(
        access, method, record, current, verifies && record.proof() != CallRecord.Proof.CALL);
  }

  private <T> T attempt(CachedMethod method, Callable<T> repeat) throws Exception {
    try {
      T result = repeat.call();
      setbacks.remove(method.id());
      return result;
    } catch (Rehearsal.OtherKeyException | SecurityContexts.NoUserException e) {
      setBack(method, reasonOf(e));
      throw e;
    } catch (VetoException | InterruptedException e) {
      throw e;
    } catch (Exception e) {
      setBack(method, reasonOf(e));
      throw e;
    }
  }

  /** One call for them all, whose records differ only in their ids. */
  private Map<String, Stored> repeatAll(List<Due> batch) throws Exception {
    List<Call> calls = batch.stream().map(due -> read(due.access(), due.record())).toList();
    Call first = calls.get(0);
    EachMethod each = first.method().each();
    @Nullable Object[] arguments =
        each == null
            ? first.arguments()
            : new Object[] {
              each.argumentOf(
                  calls.stream()
                      .flatMap(
                          call -> ((Collection<?>) requireNonNull(call.arguments()[0])).stream())
                      .toList())
            };
    return all.contexts()
        .within(
            first.context(),
            batch.get(0).record().locale(),
            () ->
                Rehearsal.ofAll(
                    batch.stream().map(Due::access).toList(),
                    first.method(),
                    batch.stream().anyMatch(Due::isTrial),
                    () -> all.beans().call(first.method(), arguments)));
  }

  /** Throws a {@link VetoException} unless the repeat's value may take its caller's place. */
  private Stored accept(Due due, Stored value) {
    KeyAccess access = due.access();
    CallRecord record = due.record();
    byte[] current = due.current();
    boolean agrees =
        record.proof() == CallRecord.Proof.CALL
            || record.hasMade(value.bytes())
            || (verifies && current != null && access.shelf().areAlike(current, value.bytes()));
    if (verifies && !agrees) {
      store.put(access, record.with(CallRecord.Proof.REFUTED), value);
      throw new DifferenceException();
    }
    // Until the write, and for good if it is refused, Redis holds the old value.
    store.put(
        access,
        record
            .with(agrees ? CallRecord.Proof.CALL : record.proof())
            .of(current == null ? List.of(value.bytes()) : List.of(current, value.bytes())),
        value);
    return value;
  }

  private Stored repeat(KeyAccess access, CallRecord record, boolean isTrial) throws Exception {
    Call call = read(access, record);
    return all.contexts()
        .within(
            call.context(),
            record.locale(),
            () ->
                Rehearsal.of(
                    access,
                    call.method(),
                    isTrial,
                    () -> all.beans().call(call.method(), call.arguments())));
  }

  /** Another exception's message may quote an argument. */
  private static String reasonOf(Exception error) {
    if (error instanceof SecurityContexts.NoUserException) {
      return Text.of(error);
    }
    return (error instanceof VetoException
            ? Text.of(error)
            : "its latest call without a caller threw " + error.getClass().getSimpleName())
        + NEEDS_CONTEXT;
  }

  private void setBack(CachedMethod method, String reason) {
    setbacks.put(method.id(), reason);
    warn(method, reason);
  }

  private void warn(CachedMethod method, String reason) {
    if (warnings.allow(method.id())) {
      log.warn("A call of {} is not rebuilt: {}", method, reason);
    }
  }

  private CachedMethod methodOf(KeyAccess access, CallRecord record) {
    return methods.stream()
        .filter(each -> each.id().equals(record.method()))
        .findAny()
        .orElseThrow(() -> store.refuse(access, "it is not of one of the cache's methods"));
  }

  private Call read(KeyAccess access, CallRecord record) {
    CachedMethod method = methodOf(access, record);
    List<Type> types = method.parameterTypes();
    @Nullable Object[] arguments = new Object[types.size()];
    Map<String, @Nullable Object> context;
    try {
      Limits.checkRange(
          "the number of arguments", record.arguments().size(), types.size(), types.size());
      for (int i = 0; i < arguments.length; i++) {
        arguments[i] = Arguments.read(record.arguments().get(i), types.get(i));
      }
      context = all.contexts().read(record.context());
    } catch (IOException | RuntimeException e) {
      throw store.refuse(
          access,
          "it does not fit the parameters of " + method + ", or the application's context beans");
    }
    return new Call(method, arguments, context);
  }
}
