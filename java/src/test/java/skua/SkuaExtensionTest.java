package skua;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.aeron.Aeron;
import java.io.File;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;

class SkuaExtensionTest {
    @Nested
    @ExtendWith(SkuaExtension.class)
    class OnAClass {
        private static SkuaDriver previous;

        @RepeatedTest(2)
        void testsShareADriverAndMayCloseTheirClient(SkuaDriver driver, Aeron client) {
            assertSame(previous == null ? driver : previous, driver);
            previous = driver;
            assertFalse(client.isClosed());
            client.close();
        }
    }

    @Nested
    class InAnInstanceField {
        private static String previous = "";

        @RegisterExtension
        final SkuaExtension skua = new SkuaExtension(context -> context.ipcTermBufferLength(1 << 16));

        @RepeatedTest(2)
        void eachTestHasADriverThatLeavesNothing(SkuaDriver driver, Aeron client) {
            assertNotEquals(previous, driver.aeronDirectoryName());
            assertFalse(new File(previous).exists());
            previous = driver.aeronDirectoryName();
            assertEquals(1 << 16, client.addPublication("aeron:ipc", 7).termBufferLength());
        }
    }
}
