package skua;

import io.aeron.archive.Archive;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.status.SystemCounterDescriptor;
import org.agrona.CloseHelper;
import org.agrona.concurrent.status.AtomicCounter;

/** Skua with Aeron's Archive, in the place of {@code ArchivingMediaDriver}. The Archive runs in this JVM. */
public final class ArchivingSkuaDriver implements AutoCloseable {
    private final SkuaDriver driver;
    private final Archive archive;

    private ArchivingSkuaDriver(SkuaDriver driver, Archive archive) {
        this.driver = driver;
        this.archive = archive;
    }

    /** Launches both, configured by the system properties. */
    public static ArchivingSkuaDriver launch() {
        return launch(new MediaDriver.Context(), new Archive.Context());
    }

    /** Unless its context says otherwise, the Archive shares the driver's error handler and error counter. */
    public static ArchivingSkuaDriver launch(MediaDriver.Context driverContext, Archive.Context archiveContext) {
        SkuaDriver driver = SkuaDriver.launch(driverContext);
        try {
            archiveContext.aeronDirectoryName(driver.aeronDirectoryName());
            if (archiveContext.errorHandler() == null) {
                archiveContext.errorHandler(driverContext.errorHandler());
            }
            if (archiveContext.errorCounter() == null) {
                archiveContext.errorCounter(
                        new AtomicCounter(driverContext.countersValuesBuffer(), SystemCounterDescriptor.ERRORS.id()));
            }
            return new ArchivingSkuaDriver(driver, Archive.launch(archiveContext));
        } catch (Throwable e) {
            CloseHelper.quietClose(driver);
            throw e;
        }
    }

    public SkuaDriver mediaDriver() {
        return driver;
    }

    public Archive archive() {
        return archive;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(archive, driver);
    }
}
