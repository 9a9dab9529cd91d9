import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The network of the namespace that scripts/isolate has made. The kernel drops, not a driver. */
final class Network {
    private boolean filtered;
    private boolean unbatched;

    Network() {
        if (System.getenv("ISOLATED_HOST") == null) {
            throw new IllegalStateException("these tests change the network; start them with tests/interop/run");
        }
    }

    /** Makes each datagram cross the device alone, so that a filter or capture sees it. */
    void unbatch() {
        Child.run("ethtool", "-K", "lo", "tx-udp-segmentation", "off");
        unbatched = true;
    }

    /** Drops that share of all datagrams, whichever way they go. */
    void lose(int percent) {
        if (percent > 0) {
            drop("meta l4proto udp numgen random mod 100 < " + percent);
        }
    }

    /** Drops the datagrams that match an nftables expression. */
    void drop(String match) {
        unbatch();
        Child.run("nft", "add table inet test; add chain inet test in { type filter hook input priority 0; }; "
                + "add rule inet test in " + match + " counter drop");
        filtered = true;
    }

    /** Counts the packets that are sent and match an nftables expression. A train of datagrams is one packet. */
    void watch(String match) {
        Child.run("nft", "add table inet test; add chain inet test out { type filter hook output priority 0; }; "
                + "add rule inet test out " + match + " counter accept");
        filtered = true;
    }

    long watched() {
        return count("accept");
    }

    long dropped() {
        return count("drop");
    }

    private static long count(String verdict) {
        Matcher count = Pattern.compile("packets (\\d+) bytes \\d+ " + verdict).matcher(Child.run("nft", "list ruleset"));
        return count.find() ? Long.parseLong(count.group(1)) : 0;
    }

    void heal() {
        if (filtered) {
            Child.run("nft", "flush ruleset");
            filtered = false;
        }
    }

    /** Adds a link with the address fd00::1, since IPv6 multicast does not cross loopback. */
    void addIpv6Link() {
        Child.run("sh", "-ec", """
                ip link show near && exit
                ip link add name near type veth peer name far
                ip address add fd00::1/64 dev near nodad
                ip link set far up
                ip link set near up
                """);
        Await.until("the link can carry multicast", () -> Child.run("ip", "-6", "route", "show", "table", "local")
                .contains("ff00::/8 dev near"));
    }

    void name(String host, String address) {
        try {
            Path hosts = Path.of("/etc/hosts");
            String others = Files.readString(hosts).replaceAll("(?m)^\\S+ " + host + "\n", "");
            // Written in place and never emptied, since a driver may be reading it.
            Files.writeString(hosts, others + address + " " + host + "\n", StandardOpenOption.WRITE);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    void reset() {
        heal();
        if (unbatched) {
            Child.run("ethtool", "-K", "lo", "tx-udp-segmentation", "on");
        }
    }
}
