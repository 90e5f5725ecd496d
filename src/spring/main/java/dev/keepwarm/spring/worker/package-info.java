/** The worker that an application embeds. */
@NullMarked
package dev.keepwarm.spring.worker;

import org.jspecify.annotations.NullMarked;
