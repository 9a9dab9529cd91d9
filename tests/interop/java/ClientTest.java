import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.Aeron;
import io.aeron.AeronVersion;
import io.aeron.ErrorCode;
import io.aeron.Image;
import io.aeron.exceptions.RegistrationException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The stock Java client on skuad. */
class ClientTest extends Suite {
    String version() {
        return "1.49.3";
    }

    @BeforeEach
    void checkVersion() throws ReflectiveOperationException {
        // Read by reflection, since the compiler would put the constant's value here.
        assertEquals(version(), AeronVersion.class.getField("VERSION").get(null));
    }

    @ParameterizedTest
    @ValueSource(strings = {"aeron:ipc", UNICAST})
    void exclusivePublicationCarriesAllShapes(String channel) {
        Driver driver = skua();
        carryAllShapes(0, driver.publish(channel), driver.subscribe(channel), driver.subscribe(channel));
    }

    @ParameterizedTest
    @ValueSource(strings = {"aeron:ipc", UNICAST})
    void sharedPublicationCarriesAllShapes(String channel) {
        Driver driver = skua();
        Writer writer = new Writer(driver.client().addPublication(channel, Driver.STREAM));
        carryAllShapes(0, writer, driver.subscribe(channel));

        Aeron other = driver.connect(context -> {});
        assertEquals(writer.publication.position(), other.addPublication(channel, Driver.STREAM).position());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void twoSkuasCarryAllShapes(int lossPercent) {
        carryAllShapes(lossPercent, skua().publish(UNICAST), skua().subscribe(UNICAST));
    }

    @ParameterizedTest
    @ValueSource(strings = {"aeron:ipc", UNICAST})
    void closingThePublicationEndsTheImage(String channel) {
        Driver driver = skua();
        Writer writer = driver.publish(channel);
        Reader reader = driver.subscribe(channel);
        writer.carry(Messages.ROUND, reader);
        Image image = reader.image();

        writer.publication.close();
        Await.until("the image has closed", image::isClosed);
        assertTrue(image.isEndOfStream());
    }

    @Test
    void otherClientsSeeACounterComeAndGo() {
        Driver driver = skua();
        List<Integer> gone = new CopyOnWriteArrayList<>();
        Aeron watcher = driver.connect(context -> context.unavailableCounterHandler((all, key, id) -> gone.add(id)));

        io.aeron.Counter counter = driver.client().addCounter(1001, "orders");
        counter.set(42);
        assertEquals("orders", watcher.countersReader().getCounterLabel(counter.id()));
        assertEquals(42, watcher.countersReader().getCounterValue(counter.id()));
        counter.close();
        Await.until("the counter has gone", () -> gone.contains(counter.id()));
    }

    @Test
    void badChannelIsRefusedAndTheClientGoesOn() {
        Driver driver = skua();
        driver.expectError("carrier-pigeon");
        RegistrationException refusal =
                assertThrows(RegistrationException.class, () -> driver.publish("aeron:carrier-pigeon"));
        assertEquals(ErrorCode.INVALID_CHANNEL, refusal.errorCode());
        driver.publish("aeron:ipc").carry(Messages.ROUND, driver.subscribe("aeron:ipc"));
    }
}
