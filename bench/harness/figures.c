#include "harness/figures.h"

static void add_figure(struct figures *figures, struct figure figure)
{
    figures->items[figures->count++] = figure;
}

static void add_percentiles(struct figures *figures, const struct histogram *times)
{
    add_figure(figures,
               (struct figure){"p50_us", "p50 ", " us", histogram_percentile_us(times, 50)});
    add_figure(figures,
               (struct figure){"p99_us", "p99 ", " us", histogram_percentile_us(times, 99)});
    add_figure(figures,
               (struct figure){"p999_us", "p99.9 ", " us", histogram_percentile_us(times, 99.9)});
    add_figure(figures, (struct figure){"max_us", "max ", " us", (double)times->max / 1e3});
}

static void add_rates(struct figures *figures, const struct readings *readings)
{
    const struct bench_job *job = readings->job;
    double seconds = (double)job->elapsed_ns / 1e9, stream_length = (double)job->sent_position;
    add_figure(figures, (struct figure){"megabytes_per_second", "", " MB/s",
                                        (double)job->bytes / 1e6 / seconds});
    add_figure(figures, (struct figure){"million_messages_per_second", "", " M messages/s",
                                        (double)job->messages / 1e6 / seconds});
    if (readings->row->route == ROUTE_UDP)
        add_figure(figures,
                   (struct figure){"retransmitted_percent", "", "% retransmitted",
                                   100 * (double)readings->retransmitted_length / stream_length});
    double relayed_length = (double)readings->relayed_length;
    if (readings->row->round_trip_ns > 0)
        add_figure(figures, (struct figure){"wire_overhead_percent", "", "% more on the wire",
                                            100 * (relayed_length > stream_length
                                                       ? relayed_length / stream_length - 1
                                                       : 0)});
}

static void add_pauses(struct figures *figures, const struct readings *readings)
{
    const struct histogram *gaps = &readings->job->times;
    add_figure(figures, (struct figure){"pause_p50_ms", "p50 ", " ms",
                                        histogram_percentile_us(gaps, 50) / 1e3});
    add_figure(figures, (struct figure){"pause_max_ms", "max ", " ms", (double)gaps->max / 1e6});
    add_figure(figures, (struct figure){"undisturbed_ms", "undisturbed ", " ms",
                                        (double)readings->undisturbed_gap_ns / 1e6});
}

void figures_collect(struct figures *figures, const struct readings *readings)
{
    const struct bench_job *job = readings->job;
    double first_us = histogram_percentile_us(&job->times, 50);
    double last_us = histogram_percentile_us(&job->last_times, 50);
    switch (job->plan.workload) {
    case WORKLOAD_THROUGHPUT:
        add_rates(figures, readings);
        break;
    case WORKLOAD_ROUND_TRIP:
        add_percentiles(figures, &job->times);
        if (job->plan.times_first_lap)
            add_figure(figures, (struct figure){"later_p99_us", "later p99 ", " us",
                                                histogram_percentile_us(&job->last_times, 99)});
        break;
    case WORKLOAD_IDLE:
        add_figure(figures,
                   (struct figure){"cpu_percent", "", "% of a CPU", readings->idle_cpu_percent});
        break;
    case WORKLOAD_ADD:
        add_figure(figures, (struct figure){"p50_us", "p50 ", " us", first_us});
        if (job->plan.adds > job->times.count)
            add_figure(figures, (struct figure){"last_p50_us", "at the end ", " us", last_us});
        break;
    case WORKLOAD_STEADY:
        add_pauses(figures, readings);
        break;
    }
    if (readings->memory_length > 0)
        add_figure(figures, (struct figure){"memory_mib", "", " MiB apart from logs",
                                            (double)readings->memory_length / MIB});
}
