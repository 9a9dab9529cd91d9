import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.util.ArrayList;
import java.util.List;

/** A skuad process. The directory and its clients can outlast one process after another. */
final class SkuaDriver extends Driver {
    private final List<String> settings;
    private Child process;

    /** Each setting is "name=value". */
    SkuaDriver(List<String> settings) {
        this.settings = settings;
        process = launch();
        Await.until("skuad has made cnc.dat", () -> {
            process.assertAlive();
            return new File(directory, "cnc.dat").length() > 0;
        });
    }

    /** Replaces the live process, and returns once the old one has left. */
    void takeOver() {
        Child old = process;
        process = launch("--take-over");
        Await.until("the old skuad has left", () -> {
            process.assertAlive();
            return !old.isAlive();
        });
        old.assertSucceeds();
    }

    /** Kills the process outright, and starts one that recovers from it. */
    void crashAndRecover() {
        process.kill();
        process = launch("--take-over");
    }

    @Override
    void stop() {
        process.assertAlive();
        assertEquals(0, process.terminate(), process::output);
    }

    @Override
    String describe() {
        return super.describe() + process.output();
    }

    private Child launch(String... flags) {
        List<String> command = new ArrayList<>(List.of(System.getProperty("interop.skuad")));
        command.addAll(List.of(flags));
        command.add("-Daeron.dir=" + directory);
        settings.forEach(setting -> command.add("-D" + setting));
        return new Child(command.toArray(String[]::new));
    }
}
