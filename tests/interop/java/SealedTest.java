import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.Image;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Stock Java clients on drivers that seal, with real keys and real ciphers. */
final class SealedTest extends Suite {
    private static final int LOSS_PERCENT = 3;
    private static final String FIRST = "aeron:udp?endpoint=127.0.0.1:4001";
    private static final String SECOND = "aeron:udp?endpoint=127.0.0.1:4002";
    private static final String GROUP = "aeron:udp?endpoint=239.1.1.1:4200|interface=127.0.0.1";

    private SkuaDriver sealed(String... settings) {
        return skua(Keys.sealed(settings));
    }

    /** The loss began before the channels were added, so the handshakes have met it too. */
    private void carryUnderLoss(Writer writer, Reader... readers) {
        writer.carry(3 * Messages.ROUND, readers);
        assertTrue(network.dropped() > 0, "the filter dropped nothing");
    }

    @Test
    void unicastRepairsLoss() {
        network.lose(LOSS_PERCENT);
        carryUnderLoss(sealed().publish(UNICAST), sealed().subscribe(UNICAST));
    }

    @Test
    void responseChannelRepairsLoss() {
        network.lose(LOSS_PERCENT);
        String responses = "aeron:udp?control=127.0.0.1:4100|control-mode=response";
        Driver server = sealed();
        Driver client = sealed();
        Reader answers = client.subscribe(responses, 2);
        Reader requests = server.subscribe(UNICAST, 1);
        long answersId = answers.subscription.registrationId();
        carryUnderLoss(client.publish(UNICAST + "|response-correlation-id=" + answersId, 1), requests);
        long imageId = requests.image().correlationId();
        carryUnderLoss(server.publish(responses + "|response-correlation-id=" + imageId, 2), answers);
    }

    @Test
    void manualCastRepairsLoss() {
        network.lose(LOSS_PERCENT);
        Writer writer = sealed().publish(MANUAL + "|fc=min,g:/2");
        writer.publication.addDestination(FIRST);
        writer.publication.addDestination(SECOND);
        carryUnderLoss(writer, sealed().subscribe(FIRST), sealed().subscribe(SECOND));
    }

    @Test
    void dynamicCastRepairsLoss() {
        network.lose(LOSS_PERCENT);
        Writer writer = sealed().publish(DYNAMIC + "|fc=min,g:/2");
        carryUnderLoss(writer, sealed().subscribe(DYNAMIC), sealed().subscribe(DYNAMIC + "|endpoint=127.0.0.1:4002"));
    }

    @Test
    void twoPathsFillOneImage() {
        network.lose(LOSS_PERCENT);
        Reader reader = sealed().subscribe(MANUAL);
        Writer writer = sealed().publish(MANUAL);
        for (String path : List.of(FIRST, SECOND)) {
            reader.subscription.addDestination(path);
            writer.publication.addDestination(path);
        }
        carryUnderLoss(writer, reader);
        Await.until("both paths are active", () -> reader.image().activeTransportCount() == 2);
    }

    @Test
    void multicastRepairsLoss() {
        network.lose(LOSS_PERCENT);
        Writer writer = sealed().publish(GROUP + "|fc=min,g:/2");
        carryUnderLoss(writer, sealed().subscribe(GROUP), sealed().subscribe(GROUP));
    }

    @Test
    void gossipNamesAPeer() {
        network.lose(LOSS_PERCENT);
        Driver sender = sealed("aeron.driver.resolver.name=near", "aeron.driver.resolver.interface=127.0.0.2:8050");
        Driver receiver = sealed("aeron.driver.resolver.name=far", "aeron.driver.resolver.interface=127.0.0.3:8050",
                "aeron.driver.resolver.bootstrap.neighbor=127.0.0.2:8050");
        sender.await(Counter.CACHED_NAMES, 1);
        carryUnderLoss(sender.publish("aeron:udp?endpoint=far:4000"),
                receiver.subscribe("aeron:udp?endpoint=127.0.0.3:4000"));
    }

    @Test
    void captureHoldsNoneOfThePayload() throws IOException {
        assertTrue(countCapturedMessages(skua(), skua(), "plain", UNICAST) > 0, "the search finds nothing anyway");
        assertEquals(0, countCapturedMessages(sealed(), sealed(), "unicast", FIRST));
        assertEquals(0, countCapturedMessages(sealed(), sealed(), "group", GROUP));
    }

    private long countCapturedMessages(Driver from, Driver to, String name, String channel) throws IOException {
        Path file = Path.of("/dev/shm", name + ".pcapng");
        Child capture = new Child("dumpcap", "-q", "-i", "lo", "-B", "32", "-f", "udp", "-w", file.toString());
        capture.awaitOutput("File:");
        Writer writer = from.publish(channel);
        Reader reader = to.subscribe(channel);
        writer.carry(Messages.ROUND, reader);
        Await.until("the capture has the traffic", () -> file.toFile().length() > writer.publication.position() / 2);
        assertEquals(0, capture.terminate(), capture::output);
        writer.publication.close();
        reader.subscription.close();

        String captured = new String(Files.readAllBytes(file), StandardCharsets.ISO_8859_1);
        byte[] message = new byte[Messages.MAX_LENGTH];
        return IntStream.range(0, Messages.ROUND)
                .filter(number -> Messages.fill(number, message) >= 16
                        && captured.contains(new String(message, 0, 16, StandardCharsets.ISO_8859_1)))
                .count();
    }

    @Test
    void liveSiteMovesFromPlainToSealedOneHostAtATime() {
        List<SkuaDriver> hosts = List.of(skua(), skua());
        List<String[]> keys = List.of(Keys.sealed(), Keys.sealed());
        List<String> channels = List.of(FIRST, SECOND, GROUP + "|fc=min");
        List<Writer> writers = IntStream.range(0, 3).mapToObj(i -> hosts.get(i % 2).publish(channels.get(i))).toList();
        List<Reader> readers =
                IntStream.range(0, 3).mapToObj(i -> hosts.get((i + 1) % 2).subscribe(channels.get(i))).toList();
        List<Image> images = readers.stream().map(Reader::image).toList();

        for (String mode : List.of("accept", "send", "require")) {
            for (int host = 0; host < hosts.size(); host++) {
                SkuaDriver driver = hosts.get(host);
                driver.addSettings(keys.get(host));
                driver.addSettings("skua.security.mode=" + mode);
                CompletableFuture<Void> replaced = CompletableFuture.runAsync(driver::takeOver);
                Await.until("the driver is replaced", () -> {
                    for (int i = 0; i < writers.size(); i++) {
                        writers.get(i).step(writers.get(i).sent() + 8, readers.get(i));
                    }
                    return replaced.isDone();
                });
                replaced.join();
                for (int i = 0; i < writers.size(); i++) {
                    writers.get(i).carryUpTo(writers.get(i).sent() + Messages.ROUND / 4, readers.get(i));
                }
            }
        }
        images.forEach(image -> assertFalse(image.isClosed()));
    }
}
