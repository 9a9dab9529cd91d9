/** The three-node Cluster's cases, between drivers that seal. */
final class SealedClusterTest extends ClusterTest {
    @Override
    SkuaDriver skuaWithDefaults(String... settings) {
        return super.skuaWithDefaults(Keys.sealed(settings));
    }
}
