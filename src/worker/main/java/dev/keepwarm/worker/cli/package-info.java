/** The {@code keepwarm} command. */
@NullMarked
package dev.keepwarm.worker.cli;

import org.jspecify.annotations.NullMarked;
