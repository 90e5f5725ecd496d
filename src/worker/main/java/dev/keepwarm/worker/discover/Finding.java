package dev.keepwarm.worker.discover;

import com.fasterxml.jackson.annotation.JsonInclude;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one family of keys, as {@code discover --json} gives it. Null is unknown.
 *
 * @param keys an estimate of their number
 * @param ttlMs about the longest that they are given
 * @param bytes a typical value's
 * @param readShare of those that were read while it watched
 * @param origin "sql" if a query can give their format, else "endpoint"
 * @param proposed whether it is in the proposed configuration
 */
@JsonInclude(JsonInclude.Include.ALWAYS)
public record Finding(
    String keyPrefix,
    String keyPattern,
    String family,
    long keys,
    boolean cacheable,
    String type,
    @Nullable Long ttlMs,
    @Nullable Long bytes,
    @Nullable String format,
    @Nullable Double readShare,
    boolean worthWarming,
    @Nullable String origin,
    boolean proposed,
    String advice) {}
