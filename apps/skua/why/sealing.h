/* sealing.h: why a driver that seals does not talk to a peer. Private to why/. */
#pragma once

#include "why/inquiry.h"

void explain_sealing(struct inquiry *inquiry);
