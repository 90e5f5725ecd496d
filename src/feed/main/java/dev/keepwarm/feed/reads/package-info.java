/** From a statement to the rows that its result depends on. Its only I/O is a catalogue's. */
@NullMarked
package dev.keepwarm.feed.reads;

import org.jspecify.annotations.NullMarked;
