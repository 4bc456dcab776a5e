#include "cli/status.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

void status_say(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_mask_controls(text);
    fprintf(stderr, "lockbroker: %s\n", text);
}
