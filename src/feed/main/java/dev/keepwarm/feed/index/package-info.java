/** Which values depend on which rows, in Redis, and the way from a changed row to its keys. */
@NullMarked
package dev.keepwarm.feed.index;

import org.jspecify.annotations.NullMarked;
