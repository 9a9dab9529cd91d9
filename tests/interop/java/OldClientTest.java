/** The same, with the oldest client that Skua supports; the run script swaps the jar. */
final class OldClientTest extends ClientTest {
    @Override
    String version() {
        return "1.44.1";
    }
}
