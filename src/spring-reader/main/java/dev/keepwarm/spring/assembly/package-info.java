/** Puts the parts together for an application. */
@NullMarked
package dev.keepwarm.spring.assembly;

import org.jspecify.annotations.NullMarked;
