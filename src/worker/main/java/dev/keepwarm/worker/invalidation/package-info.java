/** Invalidations that arrive through Kafka: asked for by name, or found in a table's changes. */
@NullMarked
package dev.keepwarm.worker.invalidation;

import org.jspecify.annotations.NullMarked;
