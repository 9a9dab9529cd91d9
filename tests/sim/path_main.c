/* sim_path: runs trials of streams on a path with a bottleneck, and prints a line for each. See
 * docs/simulator.md. */
#include "paths/trial.h"

#include <stdio.h>
#include <stdlib.h>

enum number {
    MBIT,
    RTT_MS,
    QUEUE_MS,
    QUEUE_KIB,
    LOSS,
    DEVICE_MBIT,
    DEVICE_KIB,
    HOLE,
    RECEIVERS,
    PER_SECOND,
    BURST,
    LENGTH,
    LANES,
    STAGGER_S,
    WARM_UP_S,
    DURATION_S,
    SEED,
    NUMBER_COUNT
};

static struct {
    const char *name, *list;
    double most;
    const char *help;
} numbers[NUMBER_COUNT] = {
    [MBIT] = {"mbit", "100", 1e6, "the rate of each receiver's port; 0 for no limit"},
    [RTT_MS] = {"rtt-ms", "40", 1e4, "the round trip without a queue"},
    [QUEUE_MS] = {"queue-ms", "40", 1e5, "the port's queue,"},
    [QUEUE_KIB] = {"queue-kib", "0", 1e7, "unless this gives it"},
    [LOSS] = {"loss", "0", 100, "percent of datagrams, each way"},
    [DEVICE_MBIT] = {"device-mbit", "0", 1e6, "the rate of each sender's device; 0 for no limit"},
    [DEVICE_KIB] = {"device-kib", "256", 1e7, "the device's queue"},
    [HOLE] = {"hole", "0", 65536, "after the warm-up, longer datagrams vanish"},
    [RECEIVERS] = {"receivers", "1", TRIAL_RECEIVERS, "more than one makes streams multicast"},
    [PER_SECOND] = {"per-second", "2000", 1e7, "how often a paced stream offers,"},
    [BURST] = {"burst", "1", 1e6, "how many messages,"},
    [LENGTH] = {"length", "64", MAX_MESSAGE_LENGTH, "and how long they are"},
    [LANES] = {"lanes", "1", TRIAL_LANES, "stream ids on each stream's channel"},
    [STAGGER_S] = {"stagger-s", "0", 1e3, "between the starts of streams"},
    [WARM_UP_S] = {"warm-up-s", "2", 1e3, "before the measurement"},
    [DURATION_S] = {"duration-s", "8", 1e3, "of the measurement"},
    [SEED] = {"seed", "1", 1e15, "of the losses and the wake-ups"},
};

static double values[NUMBER_COUNT]; /* Those of the trial that is running. */

static const char *const traffic_names[] = {[TRAFFIC_BULK] = "bulk",
                                            [TRAFFIC_PACED] = "paced",
                                            [TRAFFIC_CUBIC] = "cubic",
                                            [TRAFFIC_BBR] = "bbr"};

static struct trial trial;
static struct trial_result result;

static _Noreturn void refuse(const char *argument)
{
    fprintf(stderr,
            "sim_path: cannot use \"%s\"\n"
            "usage: sim_path [NAME=VALUE...] STREAM...\n"
            "A stream is bulk, paced, cubic or bbr, with :N for another sender than 0 (up to %d).\n"
            "  stock=senders, stock=receiver   these imitate a stock driver; of two, the second\n"
            "  channel=PARAMETERS              for every channel, such as cc=cubic\n"
            "  aeron.NAME=VALUE, skua.NAME=VALUE   a setting of the other drivers\n"
            "  trace=true                      prints every datagram\n"
            "Each of these takes a list, such as loss=0,1,5, and every combination is run:\n",
            argument, MAX_NODES - TRIAL_RECEIVERS - 1);
    for (int i = 0; i < NUMBER_COUNT; i++)
        fprintf(stderr, "  %-12s %-5s %s\n", numbers[i].name, numbers[i].list, numbers[i].help);
    exit(2);
}

static void add_stream(const char *argument)
{
    static int count;
    size_t length = strcspn(argument, ":");
    char *end = NULL;
    long sender = argument[length] ? strtol(argument + length + 1, &end, 10) : 0;
    if (count == TRIAL_STREAMS || (end && *end) || sender < 0 ||
        sender >= MAX_NODES - TRIAL_RECEIVERS)
        refuse(argument);
    for (enum traffic traffic = TRAFFIC_BULK; traffic <= TRAFFIC_BBR; traffic++) {
        if (strlen(traffic_names[traffic]) == length &&
            strncmp(argument, traffic_names[traffic], length) == 0) {
            trial.streams[count++] =
                (struct trial_stream){.traffic = traffic, .sender = (int)sender};
            return;
        }
    }
    refuse(argument);
}

static bool has_stock_receiver;

static void set_option(const char *name, const char *value)
{
    static int setting_count;
    for (int i = 0; i < NUMBER_COUNT; i++) {
        if (strcmp(name, numbers[i].name) == 0) {
            numbers[i].list = value;
            return;
        }
    }
    if (strcmp(name, "stock") == 0 && strcmp(value, "senders") == 0) {
        trial.has_stock_senders = true;
    } else if (strcmp(name, "stock") == 0 && strcmp(value, "receiver") == 0) {
        has_stock_receiver = true;
    } else if (strcmp(name, "channel") == 0) {
        trial.parameters = value;
    } else if (strcmp(name, "trace") == 0) {
        machine.tracing = strcmp(value, "true") == 0;
    } else if (strchr(name, '.') && setting_count < TRIAL_SETTINGS) {
        trial.settings[setting_count].name = name;
        trial.settings[setting_count++].value = value;
    } else {
        refuse(name);
    }
}

static int64_t scaled(enum number number, int64_t unit)
{
    return (int64_t)(values[number] * (double)unit);
}

static void apply_numbers(void)
{
    trial.seed = (uint64_t)scaled(SEED, 1);
    trial.warm_up_ns = scaled(WARM_UP_S, SECONDS);
    trial.duration_ns = max_i64(scaled(DURATION_S, SECONDS), 1);
    trial.round_trip_ns = scaled(RTT_MS, MS);
    trial.loss = values[LOSS] / 100;
    trial.port.bits_per_second = values[MBIT] * 1e6;
    trial.port.queue_length =
        values[QUEUE_KIB] > 0 ? scaled(QUEUE_KIB, KIB) : scaled(QUEUE_MS, scaled(MBIT, 1000 / 8));
    trial.device.bits_per_second = values[DEVICE_MBIT] * 1e6;
    trial.device.queue_length = scaled(DEVICE_KIB, KIB);
    trial.longest_datagram = (int32_t)scaled(HOLE, 1);
    trial.receiver_count = max_i32((int32_t)scaled(RECEIVERS, 1), 1);
    for (int i = 0; i < TRIAL_RECEIVERS; i++)
        trial.is_stock_receiver[i] = has_stock_receiver && i == trial.receiver_count - 1;
    for (int i = 0; i < TRIAL_STREAMS; i++) {
        struct trial_stream *stream = &trial.streams[i];
        stream->start_ns = i * scaled(STAGGER_S, SECONDS);
        stream->lanes = (int)scaled(LANES, 1);
        if (stream->traffic != TRAFFIC_PACED)
            continue;
        stream->interval_ns = 1000 * SECONDS / max_i64(scaled(PER_SECOND, 1000), 1);
        stream->burst = (int32_t)scaled(BURST, 1);
        stream->length = max_i32((int32_t)scaled(LENGTH, 1), TRIAL_LEAST_LENGTH);
    }
}

static double percentile_ms(const struct histogram *histogram, double percent)
{
    return (double)histogram_percentile(histogram, percent) / 1e6;
}

static void print_result(void)
{
    for (int i = 0; i < TRIAL_STREAMS && trial.streams[i].traffic != TRAFFIC_NONE; i++) {
        const struct histogram *delays = &result.deliveries[i][0].delays;
        printf("%s", traffic_names[trial.streams[i].traffic]);
        for (int to = 0; to < trial.receiver_count; to++)
            printf("%c%.1f", to == 0 ? ' ' : '/', result.goodputs[i][to] / 1e6);
        printf(" Mbit/s, ");
        if (trial.streams[i].traffic == TRAFFIC_PACED)
            printf("delay p50/p99/p99.9 %.1f/%.1f/%.1f ms, ", percentile_ms(delays, 50),
                   percentile_ms(delays, 99), percentile_ms(delays, 99.9));
    }
    if (trial.streams[0].lanes > 1)
        printf("worst lane %.0f%% of the mean, ", 100 * result.least_lane_share);
    if (result.unfairness > 1)
        printf("shares 1 to %.2f, ", result.unfairness);
    printf(
        "sent %.1f MB/s, excess %.0f%%, %ld NAKs, overflow %.1f%%, queueing p50/p99 %.1f/%.1f ms\n",
        result.sent_per_second / 1e6, 100 * result.excess, result.naks, 100 * result.overflow,
        percentile_ms(&result.waits, 50), percentile_ms(&result.waits, 99));
}

static bool run_trial(void)
{
    apply_numbers();
    bool passed = trial_run(&trial, &result);
    for (int i = 0; i < NUMBER_COUNT; i++) {
        if (strchr(numbers[i].list, ','))
            printf("%s=%-5g ", numbers[i].name, values[i]);
    }
    if (passed)
        print_result();
    else
        printf("failed %s\n", machine.failure);
    fflush(stdout);
    return passed;
}

/* Runs every combination of the numbers from `first` on. */
/* NOLINTNEXTLINE(misc-no-recursion): one level for each number. */
static bool sweep(int first)
{
    if (first == NUMBER_COUNT)
        return run_trial();
    bool passed = true;
    for (const char *rest = numbers[first].list;;) {
        char *end;
        double value = values[first] = strtod(rest, &end);
        if (end == rest || (*end != ',' && *end != '\0') ||
            !(value >= 0 && value <= numbers[first].most))
            refuse(numbers[first].name);
        passed &= sweep(first + 1);
        if (*end == '\0')
            return passed;
        rest = end + 1;
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        if (equals) {
            *equals = '\0';
            set_option(argv[i], equals + 1);
        } else {
            add_stream(argv[i]);
        }
    }
    if (trial.streams[0].traffic == TRAFFIC_NONE)
        refuse("no stream");
    bool passed = sweep(0);
    machine_reset(0);
    return !passed;
}
