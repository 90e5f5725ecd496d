package dev.keepwarm.it.faults;

import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.Scene;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;

/** A class's faults share one drill, as a fleet is slow to start. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(600)
abstract class DrillTest {
  @AutoClose final Drill drill = new Drill();
  final Scene scene = drill.scene;
  final RecordingOrigin origin = drill.origin;
  final History history = drill.history;
}
