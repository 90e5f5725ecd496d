/**
 * Whether and when to rebuild a key: pure functions of time and numbers. Times are epoch
 * milliseconds.
 */
@NullMarked
package dev.keepwarm.worker.policy;

import org.jspecify.annotations.NullMarked;
