/** The admin port: probes, metrics and the status page. */
@NullMarked
package dev.keepwarm.worker.admin;

import org.jspecify.annotations.NullMarked;
