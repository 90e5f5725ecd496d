/** The Redis protocol: lock, load and write, and origin slots. Not API. */
@NullMarked
package dev.keepwarm.internal.redis;

import org.jspecify.annotations.NullMarked;
