/** Finds the families of keys in a Redis, and proposes a configuration for them. */
@NullMarked
package dev.keepwarm.worker.discover;

import org.jspecify.annotations.NullMarked;
