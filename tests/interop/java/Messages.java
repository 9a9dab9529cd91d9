/**
 * The sequence that every test sends; peer.c has the same one. It has runs of empty, small, uneven,
 * full and fragmented messages, then a run that mixes them all. Equal runs are what a driver batches.
 */
final class Messages {
    /** The longest message that a term of 64 KiB takes. */
    static final int MAX_LENGTH = 8192;
    /** One round of all shapes, which fills about eight terms of 64 KiB. */
    static final int ROUND = 384;

    private static final int FRAME_PAYLOAD = 1376;
    private static final int RUN_LENGTH = 64;
    private static final int SHAPES = 5;

    private Messages() {}

    /** Writes the message with that number, and returns its length. */
    static int fill(int sequence, byte[] bytes) {
        int noise = scramble(sequence);
        int shape = sequence / RUN_LENGTH % (SHAPES + 1);
        int length = switch (shape == SHAPES ? noise % SHAPES : shape) {
            case 0 -> 0;
            case 1 -> 32;
            case 2 -> 1 + noise % FRAME_PAYLOAD;
            case 3 -> FRAME_PAYLOAD;
            default -> FRAME_PAYLOAD + 1 + noise % (MAX_LENGTH - FRAME_PAYLOAD);
        };
        for (int i = 0; i < length; i++) {
            bytes[i] = (byte) (scramble(noise + i) >>> 16);
        }
        return length;
    }

    private static int scramble(int value) {
        return (value * 0x9E3779B1) >>> 8;
    }
}
