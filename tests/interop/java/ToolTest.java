import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What the skua tool finds out about stock clients, and what it does to them. */
final class ToolTest extends Suite {
    private static final String IPC = "aeron:ipc";

    @Test
    void anEvictedSubscriberSeesItsImageGo() {
        Driver driver = skua("aeron.untethered.linger.timeout=50ms");
        Reader good = driver.subscribe(UNICAST);
        Reader stuck = driver.subscribe(UNICAST);
        Writer writer = driver.publish(UNICAST);
        writer.awaitJoin(good, stuck);

        tool(driver, "evict", Long.toString(stuck.subscription.registrationId()));
        Await.until("the image has gone", () -> stuck.subscription.imageCount() == 0);
        writer.carry(4 * Messages.ROUND, good);
        assertEquals(0, stuck.subscription.imageCount());
    }

    /** Both processes have the same files mapped, so only their ages tell them apart. */
    @Test
    void theProcessesOfAPublisherAndItsSubscriberAreFound() {
        Driver driver = skua();
        Writer writer = driver.publish(IPC, 1001);
        Await.until("the publisher is older than any process to come", () ->
                tool(driver, "events", "--since=50ms").isEmpty());
        Child subscriber = new Child(
                "java",
                "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
                "--add-opens=java.base/java.util.zip=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-Daeron.dir=" + driver.directory,
                "-Daeron.sample.channel=" + IPC,
                "-Daeron.sample.idleStrategy=org.agrona.concurrent.SleepingMillisIdleStrategy",
                "-cp",
                System.getProperty("java.class.path"),
                "io.aeron.samples.BasicSubscriber");
        try {
            subscriber.awaitOutput("Available image");
            assertTrue(writer.publication.isConnected());
            String clients = tool(driver, "clients", "--json");
            long own = ProcessHandle.current().pid();
            assertTrue(clients.contains("\"pid\":" + own + ",\"possible_pids\":[]"), clients);
            assertTrue(
                    ProcessHandle.current().children().anyMatch(
                            child -> clients.contains("\"pid\":" + child.pid() + ",\"possible_pids\":[]")),
                    clients);
        } finally {
            subscriber.kill();
        }
    }

    private static String tool(Driver driver, String... words) {
        List<String> command = new ArrayList<>(List.of(words));
        command.add(0, Path.of(System.getProperty("interop.skuad")).resolveSibling("skua").toString());
        command.add("--dir=" + driver.directory);
        return Child.run(command.toArray(String[]::new));
    }
}
