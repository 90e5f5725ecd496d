/** Embeds a worker in a program. The packages below this one are not API. */
@NullMarked
package dev.keepwarm.worker;

import org.jspecify.annotations.NullMarked;
