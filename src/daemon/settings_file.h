/* Reads a settings file by walking its tree against the settings table. */
#pragma once

#include "daemon/settings.h"

/* The problem gives the file, the line and the cause. */
bool settings_file_read(struct settings *settings, const char *path, struct problem *problem);
