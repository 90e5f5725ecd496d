package dev.keepwarm.worker.guard;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.store.Authors;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Compares one cache's answers with the service's values, and says when they differ in one way.
 *
 * <p>One difference can be a real change of the row. So the key is left to expire, and the
 * difference counts only if the value that the service then writes still shows it, or if it writes
 * none. A later answer that no longer differs shows that the field is optional, or that the origin
 * is mended.
 */
final class FormCheck {
  private static final int MAX_VERDICTS = 16;

  /** A difference that the service has confirmed counts twice. */
  private static final int ENOUGH = 3;

  private static final int MEMORY_TTLS = 2;
  private static final long MIN_MEMORY_MS = 15_000;

  private record Verdict(String key, long expiresAt, List<Difference> differences, int weight) {}

  private final Service service;
  private final Probes probes;
  private final Clock clock;

  @GuardedBy("this")
  private final Deque<Verdict> verdicts = new ArrayDeque<>();

  @GuardedBy("this")
  private long differedAt;

  /** Whether an answer has had the format of the service's values. */
  @GuardedBy("this")
  private boolean fitted;

  /** So many keys in a row were left to the service, and then filled for a reader who waited. */
  @GuardedBy("this")
  private int filledByFleet;

  FormCheck(Service service, Probes probes, Clock clock) {
    this.service = service;
    this.probes = probes;
    this.clock = clock;
  }

  /**
   * Why the answer must not replace this value; null if it may. {@code oldForm} is given if the
   * service wrote it.
   */
  synchronized @Nullable Difference judge(
      String key, Authors.Held old, @Nullable Form oldForm, Form answer, CheckedCall.Want want) {
    ServiceForms known = service.forms();
    boolean isCurrent = oldForm != null || known.areCurrent(clock.millis());
    List<Difference> found =
        oldForm == null
            ? Difference.fromAll(known.forms(), answer)
            : Difference.between(oldForm, answer, known.forms());
    verdicts.removeIf(
        verdict ->
            (oldForm != null && found.isEmpty() && verdict.key().equals(key))
                || verdict.differences().stream().allMatch(each -> each.isMendedBy().test(answer)));
    boolean inFormat = !found.isEmpty() && found.get(0).inFormat();
    fitted |= !inFormat && !known.samples().isEmpty();
    // An origin that has the service's format may compress the larger values, as the service would.
    if (found.isEmpty() || (oldForm == null && inFormat && fitted && answer.mayBeCompressed())) {
      return null;
    }
    // A reader that waits for the fleet will not fill the key, so leaving it proves nothing.
    if (oldForm == null && want.isWaitedFor() && !(isCurrent && inFormat)) {
      return null;
    }
    differedAt = clock.millis();
    if (oldForm != null && want == CheckedCall.Want.PROBED) {
      confirm(new Verdict(key, old.expiresAt(), found, 2));
    } else {
      Verdict unconfirmed = new Verdict(key, clock.millis(), found, 1);
      probes.await(key, old, by -> filled(by, isCurrent ? unconfirmed : null));
    }
    return found.get(0);
  }

  /** Other keys then show whether it is the whole cache's. */
  private synchronized void confirm(Verdict verdict) {
    if (verdicts.stream()
        .noneMatch(
            each -> each.key().equals(verdict.key()) && each.expiresAt() == verdict.expiresAt())) {
      record(verdict);
      if (commonDifference() == null) {
        probes.start(ENOUGH);
      }
    }
  }

  private synchronized void filled(Probes.Filler by, @Nullable Verdict unconfirmed) {
    if (by == Probes.Filler.SERVICE) {
      filledByFleet = 0;
    } else if (by == Probes.Filler.NOBODY) {
      Optional.ofNullable(unconfirmed).ifPresent(this::record);
    } else if (++filledByFleet >= ENOUGH && !service.forms().areCurrent(clock.millis())) {
      service.stoppedWriting();
      verdicts.clear();
      filledByFleet = 0;
    }
  }

  private synchronized void record(Verdict verdict) {
    verdicts.addLast(verdict);
    if (verdicts.size() > MAX_VERDICTS) {
      verdicts.removeFirst();
    }
  }

  /** The first difference that has been shown often enough; null if there is none. */
  synchronized @Nullable String commonDifference() {
    if (clock.millis() - differedAt > Math.max(MIN_MEMORY_MS, MEMORY_TTLS * service.ttlCapMs())) {
      verdicts.clear();
    }
    Map<String, Integer> weights = new HashMap<>();
    for (Verdict verdict : verdicts) {
      for (Difference difference : verdict.differences()) {
        if (weights.merge(difference.text(), verdict.weight(), Integer::sum) >= ENOUGH) {
          return difference.text();
        }
      }
    }
    return null;
  }
}
