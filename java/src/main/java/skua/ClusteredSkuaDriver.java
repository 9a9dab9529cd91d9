package skua;

import io.aeron.archive.Archive;
import io.aeron.cluster.ConsensusModule;
import io.aeron.driver.MediaDriver;
import org.agrona.CloseHelper;

/**
 * Skua with Aeron's Archive and consensus module, in the place of {@code ClusteredMediaDriver}. Those two
 * run in this JVM.
 */
public final class ClusteredSkuaDriver implements AutoCloseable {
    private final ArchivingSkuaDriver base;
    private final ConsensusModule consensusModule;

    private ClusteredSkuaDriver(ArchivingSkuaDriver base, ConsensusModule consensusModule) {
        this.base = base;
        this.consensusModule = consensusModule;
    }

    /** Launches all three, configured by the system properties. */
    public static ClusteredSkuaDriver launch() {
        return launch(new MediaDriver.Context(), new Archive.Context(), new ConsensusModule.Context());
    }

    public static ClusteredSkuaDriver launch(
            MediaDriver.Context driverContext, Archive.Context archiveContext, ConsensusModule.Context moduleContext) {
        ArchivingSkuaDriver base = ArchivingSkuaDriver.launch(driverContext, archiveContext);
        try {
            moduleContext.aeronDirectoryName(base.mediaDriver().aeronDirectoryName());
            return new ClusteredSkuaDriver(base, ConsensusModule.launch(moduleContext));
        } catch (Throwable e) {
            CloseHelper.quietClose(base);
            throw e;
        }
    }

    public SkuaDriver mediaDriver() {
        return base.mediaDriver();
    }

    public Archive archive() {
        return base.archive();
    }

    public ConsensusModule consensusModule() {
        return consensusModule;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(consensusModule, base);
    }
}
