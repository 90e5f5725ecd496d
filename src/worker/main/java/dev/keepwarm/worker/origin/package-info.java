/** The three kinds of origin. Not API. */
@NullMarked
package dev.keepwarm.worker.origin;

import org.jspecify.annotations.NullMarked;
