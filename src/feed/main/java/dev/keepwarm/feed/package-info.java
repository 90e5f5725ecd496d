/** The reader of a database's changes: election, heartbeats, epochs, gaps and floods. */
@NullMarked
package dev.keepwarm.feed;

import org.jspecify.annotations.NullMarked;
