package dev.keepwarm.feed.reads;

import org.jspecify.annotations.Nullable;

/**
 * A column of a table.
 *
 * @param type PostgreSQL's name for it or its like, under any domains
 * @param sqlType what its {@link Dialect#cast} needs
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
