/** Follows the statements that an application runs on its own {@code DataSource}. */
@NullMarked
package dev.keepwarm.feed.jdbc;

import org.jspecify.annotations.NullMarked;
