/** What the reader and the worker share. Not API: it may change in any release. */
@NullMarked
package dev.keepwarm.internal;

import org.jspecify.annotations.NullMarked;
