/** Reads and checks the worker's YAML. Not API. */
@NullMarked
package dev.keepwarm.worker.config;

import org.jspecify.annotations.NullMarked;
