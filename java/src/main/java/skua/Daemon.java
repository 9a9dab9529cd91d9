package skua;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * A skuad that is this JVM's child. Its standard input is a pipe that this object keeps open, and it
 * shuts down when the pipe closes, which the kernel sees to if the JVM dies.
 */
final class Daemon {
    private static final long PATIENCE_SECONDS = 60;
    private static final Pattern READY = Pattern.compile("(\\S+Z )?Skua \\S+ is ready in .*");

    /** Aeron's Java driver reads no AERON_ variable, and the child must not speak to systemd for the JVM. */
    private static final Pattern FOREIGN_VARIABLE =
            Pattern.compile("(?i)aeron[_.].*|NOTIFY_SOCKET|WATCHDOG_USEC|SKUAD_RELOAD");

    private static final Pattern DRIVER_PROPERTY = Pattern.compile("(aeron|skua)\\.(?!java\\.).+");

    private final Process process;
    private final CompletableFuture<Boolean> isReady = new CompletableFuture<>();
    private final StringBuffer complaint = new StringBuffer();
    private final Thread errorReader;

    private Daemon(Process process) {
        this.process = process;
        spawn("skuad-output", () -> {
            forEachLine(process.inputReader(), this::onOutput);
            isReady.complete(false);
        });
        errorReader = spawn("skuad-errors", () -> forEachLine(process.errorReader(), this::onComplaint));
    }

    /** Returns once clients can connect. */
    static Daemon start(Map<String, String> settings) {
        String program = System.getProperty(SkuaDriver.PROGRAM_PROPERTY, "skuad");
        ProcessBuilder builder = new ProcessBuilder(program, "--child");
        settings.forEach((name, value) -> builder.command().add("-D" + name + "=" + value));

        // System properties go in the environment, which yields to -D and which other users cannot read.
        builder.environment().keySet().removeIf(FOREIGN_VARIABLE.asMatchPredicate());
        System.getProperties().stringPropertyNames().stream()
                .filter(DRIVER_PROPERTY.asMatchPredicate())
                .forEach(name -> builder.environment().put(name, System.getProperty(name)));

        Daemon daemon;
        try {
            daemon = new Daemon(builder.start());
        } catch (IOException e) {
            throw new SkuaException(
                    e.getMessage() + ". Put skuad on the PATH, or name it in the system property "
                            + SkuaDriver.PROGRAM_PROPERTY + ".",
                    e);
        }
        daemon.awaitReady();
        return daemon;
    }

    long pid() {
        return process.pid();
    }

    boolean awaitExit(long timeoutMs) throws InterruptedException {
        return process.waitFor(timeoutMs, TimeUnit.MILLISECONDS);
    }

    /** After the exit: null if that was orderly, and otherwise what the driver had to say. */
    SkuaException failure() throws InterruptedException {
        errorReader.join();
        return process.exitValue() == 0
                ? null
                : new SkuaException(("skuad ended with status " + process.exitValue() + ". " + complaint).strip());
    }

    /** Waits for the end even if interrupted, since the caller may reuse the directory and the ports. */
    void stop() {
        try {
            process.getOutputStream().close();
        } catch (IOException e) {
            process.destroy();
        }
        if (process.onExit().completeOnTimeout(null, PATIENCE_SECONDS, TimeUnit.SECONDS).join() == null) {
            process.destroyForcibly().onExit().join();
            throw new SkuaException("skuad was killed, as it had not shut down after " + PATIENCE_SECONDS + " s");
        }
    }

    private void awaitReady() {
        try {
            if (!isReady.get(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
                stop();
                errorReader.join();
                throw new SkuaException(
                        ("skuad did not start (status " + process.exitValue() + "). " + complaint).strip());
            }
        } catch (InterruptedException e) {
            stop();
            Thread.currentThread().interrupt();
            throw new SkuaException("Interrupted while skuad was starting", e);
        } catch (ExecutionException | TimeoutException e) {
            process.destroyForcibly();
            throw new SkuaException("skuad was killed, as it was not ready after " + PATIENCE_SECONDS + " s", e);
        }
    }

    private void onOutput(String line) {
        System.out.println(line);
        if (READY.matcher(line).matches()) {
            isReady.complete(true);
        }
    }

    private void onComplaint(String line) {
        complaint.append(line).append('\n');
    }

    private static void forEachLine(BufferedReader stream, Consumer<String> action) {
        try (stream) {
            for (String line = stream.readLine(); line != null; line = stream.readLine()) {
                action.accept(line);
            }
        } catch (IOException e) {
            action.accept("The rest of skuad's output is lost: " + e.getMessage());
        }
    }

    /** Like the child, these threads must not keep the JVM from ending. */
    static Thread spawn(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
