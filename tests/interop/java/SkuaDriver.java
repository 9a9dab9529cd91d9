import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;

/** A skuad process. The directory and its clients can outlast one process after another. */
final class SkuaDriver extends Driver {
    private final List<String> settings;
    private Child process;

    /** Each setting is "name=value". */
    SkuaDriver(List<String> settings) {
        this.settings = new ArrayList<>(settings);
        launch();
    }

    /** For the next process, in which they override earlier ones. */
    void addSettings(String... more) {
        settings.addAll(List.of(more));
    }

    /** Replaces the live process. */
    void takeOver() {
        Child old = process;
        launch("--take-over");
        assertTrue(process.output().contains("took over from"), process::output);
        old.assertSucceeds();
    }

    /** Kills the process outright, and starts one that recovers from it. */
    void crashAndRecover() {
        process.kill();
        launch("--take-over");
        assertTrue(process.output().contains("recovered the state"), process::output);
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

    private void launch(String... flags) {
        List<String> command = new ArrayList<>(List.of(System.getProperty("interop.skuad")));
        command.addAll(List.of(flags));
        command.add("-Daeron.dir=" + directory);
        settings.forEach(setting -> command.add("-D" + setting));
        process = new Child(command.toArray(String[]::new));
        process.awaitOutput(" is ready in ");
    }
}
