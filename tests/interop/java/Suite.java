import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.function.Executable;

/** Gives each case fresh drivers, and fails it if a driver or client has reported an error. */
abstract class Suite {
    static final String UNICAST = "aeron:udp?endpoint=127.0.0.1:4000";
    static final String DYNAMIC = "aeron:udp?control=127.0.0.1:4100|control-mode=dynamic";
    static final String MANUAL = "aeron:udp?control-mode=manual";
    static final int TERM_LENGTH = 64 * 1024;

    /** Short terms rotate often, and short timers keep life cycles from taking seconds. */
    private static final List<String> BRISK = List.of(
            "aeron.term.buffer.length=64k",
            "aeron.ipc.term.buffer.length=64k",
            "aeron.timer.interval=20ms",
            "aeron.rcv.status.message.timeout=40ms");

    final Network network = new Network();
    private final List<Driver> drivers = new ArrayList<>();

    @RegisterExtension
    final AfterEachCallback finish = this::finish;

    SkuaDriver skuaWithDefaults(String... settings) {
        return keep(new SkuaDriver(List.of(settings)));
    }

    SkuaDriver skua(String... settings) {
        return keep(new SkuaDriver(brisk(settings)));
    }

    StockDriver stock(String... settings) {
        return keep(new StockDriver(brisk(settings)));
    }

    Driver sender(Direction direction, String... settings) {
        return direction == Direction.SKUA_SENDS ? skua(settings) : stock(settings);
    }

    Driver receiver(Direction direction, String... settings) {
        return direction == Direction.SKUA_RECEIVES ? skua(settings) : stock(settings);
    }

    /** Carries every shape of message across some 130 short terms, with that much loss. */
    void carryAllShapes(int lossPercent, Writer writer, Reader... readers) {
        network.lose(lossPercent);
        writer.carry(16 * Messages.ROUND, readers);
        assertTrue(lossPercent == 0 || network.dropped() > 0, "the filter dropped nothing");
    }

    void retire(Driver driver) {
        drivers.remove(driver);
        driver.close();
    }

    private static List<String> brisk(String... settings) {
        return Stream.concat(BRISK.stream(), Stream.of(settings)).toList();
    }

    private <T extends Driver> T keep(T driver) {
        drivers.add(driver);
        driver.client();
        return driver;
    }

    private void finish(ExtensionContext context) {
        List<Executable> steps = new ArrayList<>();
        for (Driver driver : drivers) {
            steps.add(context.getExecutionException().isPresent()
                    ? () -> System.out.print(driver.describe())
                    : () -> assertEquals(List.of(), driver.faults(), driver.directory));
        }
        drivers.forEach(driver -> steps.add(driver::close));
        steps.add(network::reset);
        assertAll(steps);
    }
}
