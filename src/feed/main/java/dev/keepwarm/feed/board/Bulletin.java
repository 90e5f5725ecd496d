package dev.keepwarm.feed.board;

import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a reader has to say at one time.
 *
 * @param turn how many it has sent before. A board that has had another number has lost some.
 * @param from the position from which it has passed on every change under its present statuses
 * @param position that of its latest heartbeat among these changes; negative if there is none
 * @param ticket the latest that was taken before that heartbeat was sent
 * @param at when it was sent
 * @param statuses each as JSON, by relation. They are null unless it had just read the definitions.
 */
public record Bulletin(
    String reader,
    long turn,
    boolean wasInCharge,
    String server,
    long from,
    long position,
    long ticket,
    long at,
    @Nullable Map<String, String> statuses,
    Set<String> changed,
    Set<String> barred) {}
