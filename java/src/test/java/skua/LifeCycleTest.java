package skua;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.Aeron;
import io.aeron.CommonContext;
import io.aeron.driver.DefaultAllowTerminationValidator;
import io.aeron.driver.MediaDriver;
import io.aeron.exceptions.RegistrationException;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class LifeCycleTest {
    /** The JVM that a test kills. */
    public static void main(String[] arguments) throws IOException {
        try (SkuaDriver driver = SkuaDriver.launch(Programs.temporary().aeronDirectoryName(arguments[0]))) {
            System.out.println("launched " + driver.pid());
            System.in.read();
        }
    }

    private static Aeron connect(SkuaDriver driver) {
        return Aeron.connect(new Aeron.Context().aeronDirectoryName(driver.aeronDirectoryName()));
    }

    private static void assertServes(SkuaDriver driver) {
        try (Aeron client = connect(driver)) {
            assertEquals(7, client.addSubscription("aeron:ipc", 7).streamId());
        }
    }

    private static void awaitLine(Process process, String text) throws IOException {
        BufferedReader reader = process.inputReader();
        StringBuilder seen = new StringBuilder();
        for (String line = reader.readLine(); line != null; line = reader.readLine()) {
            if (line.contains(text)) {
                return;
            }
            seen.append(line).append('\n');
        }
        throw new AssertionError("no \"" + text + "\" in: " + seen);
    }

    private static Process startJvm(String directory) throws IOException {
        Process jvm = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-Dskua.java.skuad=" + System.getProperty(SkuaDriver.PROGRAM_PROPERTY, "skuad"),
                        "--class-path=" + System.getProperty("java.class.path"),
                        LifeCycleTest.class.getName(),
                        directory)
                .redirectErrorStream(true)
                .start();
        awaitLine(jvm, "launched");
        return jvm;
    }

    private static Process takeOver(String directory) throws IOException {
        Process successor = Programs.skuad("--take-over", "-Daeron.dir=" + directory);
        awaitLine(successor, "is ready");
        return successor;
    }

    private static void withProperty(String name, String value, Runnable action) {
        String old = System.setProperty(name, value);
        try {
            action.run();
        } finally {
            if (old == null) {
                System.clearProperty(name);
            } else {
                System.setProperty(name, old);
            }
        }
    }

    @Test
    void closeEndsTheChildEvenOnAnInterruptedThread() {
        SkuaDriver driver = SkuaDriver.launchEmbedded();
        ProcessHandle child = ProcessHandle.of(driver.pid().orElseThrow()).orElseThrow();
        assertServes(driver);
        Thread.currentThread().interrupt();
        driver.close();
        assertTrue(Thread.interrupted());
        assertFalse(child.isAlive());
        driver.close();
        driver.context().deleteDirectory();
        assertFalse(new File(driver.aeronDirectoryName()).exists());
    }

    @Test
    void theChildOutlivesTheThreadThatLaunchedIt() throws InterruptedException {
        CompletableFuture<SkuaDriver> launched = new CompletableFuture<>();
        Thread thread = new Thread(() -> launched.complete(SkuaDriver.launch(Programs.temporary())));
        thread.start();
        thread.join();
        try (SkuaDriver driver = launched.getNow(null)) {
            System.gc();
            assertServes(driver);
        }
    }

    @Test
    void theChildShutsDownInOrderWhenItsJvmIsKilled() throws IOException {
        File directory = new File(CommonContext.generateRandomDirName());
        Process jvm = startJvm(directory.getPath());
        assertTrue(directory.exists());
        jvm.toHandle().destroyForcibly();
        while (directory.exists()) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    @Test
    void aDriverThatTookOverEndsWithTheJvm() throws Exception {
        String directory = CommonContext.generateRandomDirName();
        Process jvm = startJvm(directory);
        Process successor = takeOver(directory);
        jvm.toHandle().destroyForcibly();
        assertEquals(0, successor.waitFor());
    }

    @Test
    void closeEndsTheLastOfSeveralSuccessors() throws Exception {
        BlockingQueue<Object> calls = new LinkedBlockingQueue<>();
        MediaDriver.Context context = Programs.temporary().errorHandler(calls::add).terminationHook(() -> calls.add(0));
        Process last;
        try (SkuaDriver driver = SkuaDriver.launch(context); Aeron client = connect(driver)) {
            Process first = takeOver(driver.aeronDirectoryName());
            last = takeOver(driver.aeronDirectoryName());
            assertEquals(0, first.waitFor());
            assertEquals(7, client.addSubscription("aeron:ipc", 7).streamId());
        }
        assertFalse(context.aeronDirectory().exists());
        assertEquals(0, last.waitFor());
        assertEquals("[]", calls.toString());
    }

    @Test
    void aFailureToStartCarriesTheDriversWords() {
        MediaDriver.Context context = Programs.temporary().publicationTermBufferLength(100_000);
        String message = assertThrows(SkuaException.class, () -> SkuaDriver.launch(context)).getMessage();
        assertTrue(message.contains("aeron.term.buffer.length") && message.contains("power of two"), message);
    }

    @Test
    void aMissingProgramSaysHowToNameIt() {
        withProperty(SkuaDriver.PROGRAM_PROPERTY, "/nowhere/skuad", () -> {
            String message = assertThrows(SkuaException.class, SkuaDriver::launchEmbedded).getMessage();
            assertTrue(message.contains("/nowhere/skuad") && message.contains("skua.java.skuad"), message);
        });
    }

    @Test
    void theErrorHandlerHearsOfLoggedErrorsAndOfADeath() throws InterruptedException {
        BlockingQueue<Throwable> errors = new LinkedBlockingQueue<>();
        MediaDriver.Context context = Programs.temporary().errorHandler(errors::add);
        try (SkuaDriver driver = SkuaDriver.launch(context)) {
            try (Aeron client = connect(driver)) {
                assertThrows(RegistrationException.class, () -> client.addPublication("aeron:ipc?mtu=33", 7));
            }
            assertTrue(errors.take().getMessage().contains("mtu"));
            ProcessHandle.of(driver.pid().orElseThrow()).orElseThrow().destroyForcibly();
            assertEquals("skuad ended with status 137.", errors.take().getMessage());
        }
        context.deleteDirectory();
    }

    @Test
    void aTerminationRequestRunsTheHook() throws InterruptedException {
        CountDownLatch hook = new CountDownLatch(1);
        MediaDriver.Context context = Programs.temporary()
                .terminationValidator(new DefaultAllowTerminationValidator())
                .terminationHook(hook::countDown);
        try (SkuaDriver driver = SkuaDriver.launch(context)) {
            assertTrue(CommonContext.requestDriverTermination(driver.context().aeronDirectory(), null, 0, 0));
            hook.await();
        }
    }

    @Test
    void anotherSystemGetsAeronsDriverOnlyOnRequest() {
        MediaDriver.Context context = Programs.temporary();
        // Under the name of macOS, the JDK would look for classes that only its build for macOS has.
        withProperty("os.name", "FreeBSD", () -> {
            String message = assertThrows(SkuaException.class, () -> SkuaDriver.launch(context)).getMessage();
            assertTrue(message.contains("-Dskua.java.fallback=true"), message);
            withProperty(SkuaDriver.FALLBACK_PROPERTY, "true", () -> {
                String output = Programs.printedBy(() -> {
                    try (SkuaDriver driver = SkuaDriver.launch(context)) {
                        assertTrue(driver.pid().isEmpty());
                        assertServes(driver);
                    }
                });
                assertTrue(output.contains("Aeron's Java driver is launched instead"), output);
            });
        });
    }

    @Test
    void linuxNeverFallsBack() {
        withProperty(SkuaDriver.FALLBACK_PROPERTY, "true", () -> withProperty(
                SkuaDriver.PROGRAM_PROPERTY,
                "/nowhere/skuad",
                () -> assertThrows(SkuaException.class, SkuaDriver::launchEmbedded)));
    }
}
