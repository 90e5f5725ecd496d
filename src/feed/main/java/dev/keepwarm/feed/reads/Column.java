package dev.keepwarm.feed.reads;

import org.jspecify.annotations.Nullable;

/**
 * A column of a table.
 *
 * @param type the database's own name for it, under any domains, and {@code sqlType} that name as a
 *     cast takes it
 * @param equality null if equal values can have different texts
 * @param generated such a column is not in the log
 */
public record Column(
    String name,
    String type,
    String sqlType,
    @Nullable Equality equality,
    boolean inPrimaryKey,
    boolean generated,
    boolean readable) {}
