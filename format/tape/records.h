/* The record types inside frames. docs/format.md gives their layouts. */
#pragma once

enum record_type {
    RECORD_SAMPLE = 1,
    RECORD_TEXT,
    RECORD_CPU,
    RECORD_PMU,
    RECORD_EVENT,
    RECORD_GROUP,
    RECORD_RENAME,
    RECORD_DROP,
    RECORD_NOTICE,
    RECORD_END,

    /* Attachments, which the writer and the reader pass through. */
    RECORD_HOTSPOTS = 16,
};
