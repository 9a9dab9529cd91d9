import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A program that a test has started. Its stdout and stderr are kept together. */
final class Child {
    private final String name;
    private final Path log;
    private final Process process;

    Child(String... command) {
        name = command[0];
        try {
            log = Files.createTempFile(Path.of("/dev/shm"), "output", ".txt");
            process = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Runs a program that must succeed, and returns its output. */
    static String run(String... command) {
        Child child = new Child(command);
        child.assertSucceeds();
        return child.output();
    }

    String output() {
        try {
            return new String(Files.readAllBytes(log));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    void awaitOutput(String text) {
        Await.until(name + " has printed '" + text + "'", () -> {
            assertAlive();
            return output().contains(text);
        });
    }

    boolean isAlive() {
        return process.isAlive();
    }

    void assertAlive() {
        assertTrue(isAlive(), () -> name + " ended with " + process.exitValue() + ": " + output());
    }

    void assertSucceeds() {
        assertEquals(0, awaitExit(), () -> name + " failed: " + output());
    }

    int terminate() {
        process.destroy();
        return awaitExit();
    }

    void kill() {
        process.destroyForcibly();
        awaitExit();
    }

    private int awaitExit() {
        Await.until(name + " has ended", () -> !isAlive());
        return process.exitValue();
    }
}
