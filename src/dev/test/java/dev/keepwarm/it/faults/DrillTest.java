package dev.keepwarm.it.faults;

/** A class's faults share one drill, as a fleet is slow to start. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@org.junit.jupiter.api.Timeout(600)
abstract class DrillTest {
  @AutoClose final Drill drill = new Drill();
  final Scene scene = drill.scene;
  final RecordingOrigin origin = drill.origin;
  final History history = drill.history;
}
