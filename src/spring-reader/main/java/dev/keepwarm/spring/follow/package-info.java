/** Has a cache's values invalidated by the rows that their methods read. */
@NullMarked
package dev.keepwarm.spring.follow;

import org.jspecify.annotations.NullMarked;
