/** Learns from Redis which keys are read, and when it has lost its data. */
@NullMarked
package dev.keepwarm.worker.watch;

import org.jspecify.annotations.NullMarked;
