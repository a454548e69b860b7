/* A last call before any signal that the recorder does not handle ends the process. */
#pragma once

/* The function must be safe in a signal handler. Signals that are handled or ignored stay so. */
void rescue_on_fatal_signals(void (*rescue)(void *), void *context);
void rescue_cancel(void);

/* Between these two, signals wait, so that the rescue finds no change half made. */
void rescue_hold(void);
void rescue_resume(void);
