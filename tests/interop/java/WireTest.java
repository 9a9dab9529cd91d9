import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** Wireshark's Aeron dissector, a reading of the protocol that is neither Skua's nor Aeron's. */
final class WireTest extends Suite {
    private static final String CAPTURE = "/dev/shm/capture.pcapng";
    private static final int WARNING = 0x600000;
    private static final List<String> FRAMES = List.of("data", "heartbeat", "nak", "pad", "rtt", "setup", "sm");

    /** Skua has its default extensions on, so this covers the offers that a stock peer ignores. */
    @Test
    void dissectorDecodesAllThatSkuaSendsToAStockPeer() {
        network.unbatch();
        Child capture = new Child("dumpcap", "-q", "-i", "lo", "-B", "32", "-f", "udp port 4000", "-w", CAPTURE);
        capture.awaitOutput("File:");
        exchangeEveryKindOfFrame();
        assertEquals(0, capture.terminate(), capture::output);

        Set<String> seen = new TreeSet<>();
        List<String> complaints = new ArrayList<>();
        for (String line : dissect()) {
            String[] fields = line.split(";", -1);
            // The dissector remarks on every NAK, at a severity below that of a warning.
            boolean warned = Arrays.stream(fields[2].split(","))
                    .anyMatch(severity -> !severity.isEmpty() && Integer.parseInt(severity) >= WARNING);
            if (warned || !fields[1].contains(":aeron")) {
                complaints.add(line);
            }
            for (int i = 0; i < FRAMES.size(); i++) {
                if (!fields[4 + i].isEmpty()) {
                    seen.add(FRAMES.get(i));
                }
            }
        }
        assertTrue(complaints.isEmpty(), () -> complaints.size() + " complaints, the first: " + complaints.get(0));
        assertEquals(new TreeSet<>(FRAMES), seen);
    }

    private void exchangeEveryKindOfFrame() {
        Driver skua = skua("aeron.CubicCongestionControl.measureRtt=true");
        Driver stock = stock();
        String outward = UNICAST;
        String inward = "aeron:udp?endpoint=127.0.0.2:4000";
        network.lose(3);
        Writer writer = skua.publish(outward);
        writer.carry(3 * Messages.ROUND, stock.subscribe(outward));
        stock.publish(inward).carry(2 * Messages.ROUND, skua.subscribe(inward + "|cc=cubic|gtag=7"));
        skua.await(Counter.HEARTBEATS_SENT, skua.read(Counter.HEARTBEATS_SENT) + 5);
    }

    /** A line for each datagram: number, protocols, severities, remarks, then a field for each kind of frame. */
    private static List<String> dissect() {
        List<String> command = new ArrayList<>(List.of("tshark", "-n", "-r", CAPTURE, "-d", "udp.port==4000,aeron",
                "-T", "fields", "-E", "separator=;", "-e", "frame.number", "-e", "frame.protocols",
                "-e", "_ws.expert.severity", "-e", "_ws.expert.message"));
        FRAMES.forEach(frame -> command.addAll(List.of("-e", "aeron." + frame)));
        return Child.run(command.toArray(String[]::new)).lines().filter(line -> line.contains(";")).toList();
    }
}
