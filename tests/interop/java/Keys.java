import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.Stream;

/** Keys for sealed drivers, made as an operator would, and one peers file that lists them all. */
final class Keys {
    private static final int COUNT = 6;
    private static final Path PEERS = Path.of("/dev/shm/peers");
    private static int next;

    static {
        String tool = System.getProperty("interop.skua");
        StringBuilder lines = new StringBuilder();
        for (int host = 0; host < COUNT; host++) {
            lines.append("host-").append(host).append(' ').append(Child.run(tool, "key", keyOf(host)));
        }
        try {
            Files.writeString(PEERS, lines);
            Files.setPosixFilePermissions(PEERS, PosixFilePermissions.fromString("rw-r--r--"));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private Keys() {}

    /** These settings, and those that seal a driver with the next key. */
    static String[] sealed(String... settings) {
        Stream<String> sealing =
                Stream.of("skua.security.key=" + keyOf(next++ % COUNT), "skua.security.peers=" + PEERS);
        return Stream.concat(sealing, Stream.of(settings)).toArray(String[]::new);
    }

    private static String keyOf(int host) {
        return "/dev/shm/host-" + host + ".key";
    }
}
