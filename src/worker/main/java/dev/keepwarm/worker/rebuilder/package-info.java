/** Turns one origin's requests into loads, within its limits. */
@NullMarked
package dev.keepwarm.worker.rebuilder;

import org.jspecify.annotations.NullMarked;
