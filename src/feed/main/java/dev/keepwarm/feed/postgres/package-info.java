/** PostgreSQL's changes, catalogue and positions. */
@NullMarked
package dev.keepwarm.feed.postgres;

import org.jspecify.annotations.NullMarked;
