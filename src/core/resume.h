/* RESUME. */
#pragma once

#include "core/state.h"

void resume_start(struct request *request);

/* For an owner who already has a hold of the name. */
void resume_again(struct request *request, struct hold *hold);
