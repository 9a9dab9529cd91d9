import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.BooleanSupplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** libskua (peer.c) on the Java driver, with the Java client at the other end. */
final class LibraryTest extends Suite {
    private static final int COUNT = 16 * Messages.ROUND;

    @ParameterizedTest
    @CsvSource({
        "shared, aeron:ipc, 0",
        "exclusive, aeron:ipc, 0",
        "shared, " + UNICAST + ", 0",
        "exclusive, " + UNICAST + ", 3"
    })
    void libraryWrites(String kind, String channel, int lossPercent) {
        Driver driver = stock();
        network.lose(lossPercent);
        Reader reader = driver.subscribe(channel);
        Child peer = peer(kind, driver, channel);
        awaitEnd(peer, lossPercent, () -> reader.poll() == COUNT);
    }

    @ParameterizedTest
    @CsvSource({"aeron:ipc, 0", UNICAST + ", 0", UNICAST + ", 3"})
    void libraryReads(String channel, int lossPercent) {
        Driver driver = stock();
        network.lose(lossPercent);
        Writer writer = driver.publish(channel);
        Child peer = peer("read", driver, channel);
        awaitEnd(peer, lossPercent, () -> writer.offerUpTo(COUNT));
    }

    @ParameterizedTest
    @CsvSource({"stock, aeron:ipc", "stock, " + UNICAST, "skua, aeron:ipc", "skua, " + UNICAST})
    void everyCallWorksOnEitherDriver(String kind, String channel) {
        peer("tour", kind.equals("stock") ? stock() : skua(), channel).assertSucceeds();
    }

    @ParameterizedTest
    @CsvSource({"stock, aeron:ipc", "stock, " + UNICAST, "skua, " + UNICAST})
    void noPartOfADeadPublishersBatchIsDelivered(String kind, String channel) {
        String[] timeouts = {"aeron.client.liveness.timeout=3s", "aeron.publication.unblock.timeout=3100ms"};
        Driver driver = kind.equals("stock") ? stock(timeouts) : skua(timeouts);
        Reader reader = driver.subscribe(channel);
        Writer survivor = new Writer(driver.client().addPublication(channel, Driver.STREAM));
        survivor.awaitJoin(reader);
        peer("die", driver, channel).assertSucceeds();
        assertTrue(survivor.publication.position() > 4000, "the batch reserved nothing");
        survivor.carry(Messages.ROUND, reader);
    }

    private static Child peer(String role, Driver driver, String channel) {
        String program = System.getProperty("interop.peer");
        return new Child(program, role, driver.directory, channel, "" + Driver.STREAM, "" + COUNT);
    }

    private void awaitEnd(Child peer, int lossPercent, BooleanSupplier ourPartIsDone) {
        Await.until("all messages have passed", () -> {
            if (!peer.isAlive()) {
                peer.assertSucceeds();
            }
            return ourPartIsDone.getAsBoolean();
        });
        peer.assertSucceeds();
        assertTrue(lossPercent == 0 || network.dropped() > 0, "the filter dropped nothing");
    }
}
