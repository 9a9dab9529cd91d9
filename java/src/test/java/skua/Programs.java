package skua;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.aeron.CommonContext;
import io.aeron.driver.MediaDriver;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.util.List;

/** What the tests share. */
final class Programs {
    private Programs() {}

    static MediaDriver.Context temporary() {
        return new MediaDriver.Context()
                .aeronDirectoryName(CommonContext.generateRandomDirName())
                .dirDeleteOnShutdown(true);
    }

    static Process skuad(String... arguments) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(System.getProperty(SkuaDriver.PROGRAM_PROPERTY, "skuad"));
        builder.command().addAll(List.of(arguments));
        return builder.redirectErrorStream(true).start();
    }

    static String output(Process process) throws IOException {
        return new String(process.getInputStream().readAllBytes(), UTF_8);
    }

    /** Both standard streams of this JVM, during the action. */
    static String printedBy(Runnable action) {
        PrintStream out = System.out;
        PrintStream err = System.err;
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        System.setOut(new PrintStream(bytes, true, UTF_8));
        System.setErr(System.out);
        try {
            action.run();
        } finally {
            System.setOut(out);
            System.setErr(err);
        }
        return bytes.toString(UTF_8);
    }
}
