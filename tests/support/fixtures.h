/* All that a test of the running daemon needs. Start with test.h. */
#pragma once

#include "support/test.h"
#include "support/test_client.h"
#include "support/test_daemon.h"
#include "support/test_file.h"
#include "support/test_process.h"
#include "support/test_redis.h"
