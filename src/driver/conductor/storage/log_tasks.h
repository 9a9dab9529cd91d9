/* log_tasks.h: the work on a log's file that can block, and so runs on a worker. Each task takes
 * the job that is embedded in a struct log_file, and leaves any error in its `failure`.
 *
 * Threads: a worker, while the conductor has marked the file as busy. */
#pragma once

#include "driver/conductor/storage/log_file.h"

/* Creates and maps the file, and reserves the storage that `reserve` names. */
void log_task_create(struct job *job);

/* Gives back the storage that `punch` names, and then reserves what `reserve` names. */
void log_task_move(struct job *job);

/* Unmaps the file and deletes it. */
void log_task_delete(struct job *job);
