/** Which end of a stream is Skua. The other is Aeron's Java driver. */
enum Direction {
    SKUA_SENDS,
    SKUA_RECEIVES
}
