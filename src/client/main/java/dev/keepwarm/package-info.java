/** The Keepwarm client. Start with {@link dev.keepwarm.Keepwarm#builder}. */
@NullMarked
package dev.keepwarm;

import org.jspecify.annotations.NullMarked;
