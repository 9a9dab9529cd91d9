/* The compiler calls this in every basic block of the interruptible sources (CMakeLists.txt). */
#include "machine/machine.h"

void __sanitizer_cov_trace_pc(void)
{
    struct task *task = machine.running;
    if (!task || !task->interruptible)
        return;
    if (task->process->steps_until_death > 0)
        process_step();
    if (machine.time_slice > 0 && --task->blocks_left < 0) {
        task->blocks_left = between(0, 2 * machine.time_slice);
        task_sleep(machine.now_ns + ONE_OF(int64_t, 0, 20 * US, 300 * US));
    }
}
