/** Finds how many calls an origin should get at once. */
@NullMarked
package dev.keepwarm.worker.limit;

import org.jspecify.annotations.NullMarked;
