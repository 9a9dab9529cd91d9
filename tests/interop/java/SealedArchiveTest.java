/** The Archive's cases, between drivers that seal. */
final class SealedArchiveTest extends ArchiveTest {
    @Override
    SkuaDriver skuaWithDefaults(String... settings) {
        return super.skuaWithDefaults(Keys.sealed(settings));
    }
}
