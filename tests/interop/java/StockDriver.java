import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import java.util.List;
import java.util.Properties;

/** Aeron's Java driver, inside this JVM to save starting another. */
final class StockDriver extends Driver {
    private final MediaDriver driver;

    /** Each setting is "name=value". */
    StockDriver(List<String> settings) {
        Properties saved = (Properties) System.getProperties().clone();
        try {
            settings.stream().map(text -> text.split("=", 2)).forEach(pair -> System.setProperty(pair[0], pair[1]));
            driver = MediaDriver.launch(
                    new MediaDriver.Context().aeronDirectoryName(directory).threadingMode(ThreadingMode.SHARED));
        } finally {
            System.setProperties(saved);
        }
    }

    @Override
    void stop() {
        driver.close();
    }
}
