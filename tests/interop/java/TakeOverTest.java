import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.Image;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** skuad is replaced again and again under stock clients that stream over IPC and both ways over UDP. */
final class TakeOverTest extends Suite {
    private static final int ROUNDS = 50;

    private record Stream(Writer writer, Reader reader, Image image) {}

    private final List<Stream> streams = new ArrayList<>();

    @Test
    void streamsSurviveTakeOvers() {
        replaceUnderLoad(SkuaDriver::takeOver);
    }

    @Test
    void streamsSurviveKills() {
        replaceUnderLoad(SkuaDriver::crashAndRecover);
    }

    private void replaceUnderLoad(Consumer<SkuaDriver> replace) {
        SkuaDriver driver = skua();
        open(driver, driver, "aeron:ipc");
        int port = 4000;
        for (Driver peer : List.of(stock(), skua())) {
            open(driver, peer, "aeron:udp?endpoint=127.0.0.1:" + port++);
            open(peer, driver, "aeron:udp?endpoint=127.0.0.1:" + port++);
        }

        for (int round = 0; round < ROUNDS; round++) {
            CompletableFuture<Void> replaced = CompletableFuture.runAsync(() -> replace.accept(driver));
            Await.until("the driver is replaced", () -> {
                streams.forEach(stream -> stream.writer.step(stream.writer.sent() + 32, stream.reader));
                return replaced.isDone();
            });
            replaced.join();
            carryOnAll(Messages.ROUND / 4);
            // The new process must serve commands as well as data.
            driver.client().addCounter(1001, "round " + round).close();
        }
        for (Stream stream : streams) {
            assertFalse(stream.image.isClosed());
            assertTrue(stream.writer.publication.isConnected());
        }
    }

    private void open(Driver from, Driver to, String channel) {
        Reader reader = to.subscribe(channel);
        streams.add(new Stream(from.publish(channel), reader, reader.image()));
    }

    private void carryOnAll(int count) {
        int[] ends = streams.stream().mapToInt(stream -> stream.writer.sent() + count).toArray();
        Await.until("all streams have moved on", () -> {
            boolean done = true;
            for (int i = 0; i < ends.length; i++) {
                done &= streams.get(i).writer.step(ends[i], streams.get(i).reader);
            }
            return done;
        });
    }
}
