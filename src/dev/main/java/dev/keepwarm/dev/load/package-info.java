/** Traffic, and the hand-written caches that Keepwarm is compared with. */
@NullMarked
package dev.keepwarm.dev.load;

import org.jspecify.annotations.NullMarked;
