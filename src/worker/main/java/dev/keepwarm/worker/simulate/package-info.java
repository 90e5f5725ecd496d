/** Runs the planner's policy over a trace of reads, on a virtual clock. */
@NullMarked
package dev.keepwarm.worker.simulate;

import org.jspecify.annotations.NullMarked;
